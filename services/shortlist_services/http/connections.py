"""Accepts connections, and closes those whose clients are silent or slow, so that they cannot use up the files."""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable
from functools import partial

from shortlist.system.machine import max_connections
from shortlist_services.telemetry.logs import log

MAX_WAIT_SECONDS = 75.0
"""How long to wait for a request's headers, or for the client to take an answer.

Longer than the minute for which proxies keep a connection, so that none sends on one that is being closed.
"""
MAX_CONNECTIONS = 4_096
"""Each may hold unfinished headers in memory. A worker has slots for the calls of far fewer."""

_SWEEP_SECONDS = 0.5


class Connection:
    """One client, from before its TLS handshake. It starts out waiting."""

    def __init__(self, pool: "Connections") -> None:
        self._pool = pool
        self.abort: Callable[[], object] = lambda: None

    def set_waiting(self, waiting: bool) -> None:
        """Set whether the server is waiting for the client. If so, the idle timeout starts anew."""
        self._pool.waiting_since.pop(self, None)
        if waiting and self in self._pool.open:
            self._pool.waiting_since[self] = time.monotonic()

    def forget(self) -> None:
        self._pool.open.discard(self)
        self._pool.waiting_since.pop(self, None)

    def drop(self) -> None:
        self.forget()
        self.abort()


class Connections:
    """Accepts connections from the moment that it is made, on the running loop.

    The loop's own server would not show a connection until its TLS handshake had ended.
    """

    def __init__(
        self, listening: socket.socket, tls: ssl.SSLContext | None, protocol: Callable[[Connection], asyncio.Protocol]
    ) -> None:
        self.open: set[Connection] = set()
        self.waiting_since: dict[Connection, float] = {}
        """Oldest first."""
        self._listening = listening
        self._tls = tls
        self._protocol = protocol
        self._limit = min(MAX_CONNECTIONS, max_connections())
        self._loop = asyncio.get_running_loop()
        listening.setblocking(False)
        self._sweep()

    def stop_accepting(self) -> None:
        self._next_sweep.cancel()
        self._loop.remove_reader(self._listening.fileno())
        self._listening.close()

    def drop_all(self) -> None:
        for connection in list(self.open):
            connection.drop()

    def _accept(self) -> None:
        try:
            accepted, _ = self._listening.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError as error:
            log.warning("Cannot accept an HTTP connection (%s): raise the limit on open files.", error.strerror)
            self._loop.remove_reader(self._listening.fileno())  # Until the next sweep, or the loop would spin.
            return
        accepted.setblocking(False)
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection = Connection(self)
        self.open.add(connection)
        connection.set_waiting(waiting=True)
        opening = self._loop.create_task(
            self._loop.connect_accepted_socket(partial(self._protocol, connection), accepted, ssl=self._tls)
        )
        opening.add_done_callback(partial(_close_if_failed, connection, accepted))
        connection.abort = opening.cancel
        if len(self.open) > self._limit:
            log.warning("Over %d HTTP connections are open, so the longest silent ones are closed.", self._limit)
            next(iter(self.waiting_since)).drop()

    def _sweep(self) -> None:
        cutoff = time.monotonic() - MAX_WAIT_SECONDS
        for connection in [connection for connection, since in self.waiting_since.items() if since < cutoff]:
            connection.drop()
        self._loop.add_reader(self._listening.fileno(), self._accept)
        self._next_sweep = self._loop.call_later(_SWEEP_SECONDS, self._sweep)


def _close_if_failed(connection: Connection, accepted: socket.socket, opening: asyncio.Future[object]) -> None:
    """Close a connection whose handshake failed. That is the caller's mistake, and theirs to log."""
    if opening.cancelled() or opening.exception():
        connection.forget()
        accepted.close()
