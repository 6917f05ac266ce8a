"""Reads on the way of a request. SQLAlchemy compiles each once; running one through it costs ten times the read."""

from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from sqlalchemy import ClauseElement

from shortlist.store.database import Database

_CONNECTIONS = 4
"""For each process. A lookup is so short that more would only use up the server's connections."""
_WAIT_SECONDS = 3


class Lookups:
    """Runs single statements on kept connections of the driver."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._idle: list[Any] = []
        self._turns: SimpleQueue[None] = SimpleQueue()
        for _ in range(_CONNECTIONS):
            self._turns.put(None)

    def compile(self, query: ClauseElement) -> str:
        """Return the query's text, with its parameters taken by position."""
        compiled = str(query.compile(dialect=self._database.engine.dialect))
        return compiled.replace("%(among)s", "%s").replace("%(id)s", "%s")

    def rows(self, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
        try:
            self._turns.get(timeout=_WAIT_SECONDS)
        except Empty:
            raise self._database.unavailable(TimeoutError()) from None
        try:
            return self._rows(statement, parameters)
        except self._database.driver_error as error:
            raise self._database.unavailable(error) from None
        finally:
            self._turns.put(None)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().connection.close()

    def _rows(self, statement: str, parameters: tuple[object, ...]) -> list[tuple[Any, ...]]:
        try:
            return self._run(self._idle.pop(), statement, parameters)
        except IndexError:
            pass
        except self._database.driver_error:
            # The server may have restarted since these connections were made.
            self.close()
        return self._run(self._database.connect_directly().cursor(), statement, parameters)

    def _run(self, cursor: Any, statement: str, parameters: tuple[object, ...]) -> list[tuple[Any, ...]]:
        try:
            rows: list[tuple[Any, ...]] = cursor.execute(statement, parameters).fetchall()
        except BaseException:
            cursor.connection.close()
            raise
        self._idle.append(cursor)
        return rows
