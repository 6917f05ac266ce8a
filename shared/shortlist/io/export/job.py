"""Runs the serving pipeline over batches of users, here or on a cluster, and streams the lists to a file."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from google.protobuf import json_format

from shortlist.data.queries import ListQuery
from shortlist.errors import InvalidInputError, option
from shortlist.io.export.audience import ExportUsers, user_id_blocks
from shortlist.io.export.lists import Lists, list_job
from shortlist.io.export.table import ListTable
from shortlist.io.writers import write_rekko_answer, write_table
from shortlist.parallel.cluster import Cluster
from shortlist.recommend.recommender import Recommender
from shortlist.rpc.messages import list_query
from shortlist.store import Store
from shortlist.v1.recommender_pb2 import RecommendRequest

Counting = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Shows a progress bar of this name and total, and yields the function that advances it."""


def read_request(path: Path | None, count: int | None) -> ListQuery:
    """Return the query in a JSON file. `count`, if given, replaces the file's."""
    try:
        request = json_format.Parse(path.read_text(encoding="utf-8-sig") if path else "{}", RecommendRequest())
    except (json_format.ParseError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"{path} is not a Recommend request in JSON: {error}") from None
    if request.user_id:
        raise InvalidInputError(f"{path} names a user_id, but is for every list", f"name users with {option('users')}.")
    query = list_query(request)
    return replace(query, count=count) if count else query


class ListExport:
    """One query's lists for many users, all by one model version. A wrong query fails here, even with no users."""

    def __init__(self, store: Store, recommender: Recommender, query: ListQuery, attributes: Sequence[str]) -> None:
        trial = recommender.recommend(query)
        self.version = trial.model_version
        self.warnings = trial.warnings
        self.table = ListTable(store, attributes, query.explain)
        self._job = list_job(store, recommender, query, self.version)

    @contextmanager
    def lists(self, users: ExportUsers, cluster: Cluster, counting: Counting) -> Iterator[Iterator[Lists]]:
        """Yield the batches of lists. Leaving the block ends the work under way, so that the store may be closed."""

        def made() -> Generator[Lists, None, None]:
            yield from cluster.map(self._job, users.batches())

        with counting("Lists", users.size) as advance, closing(made()) as batches:

            def advancing() -> Iterator[Lists]:
                for user_ids, answers in batches:
                    advance(len(answers))
                    yield user_ids, answers

            yield advancing()


def export_lists(
    store: Store,
    recommender: Recommender,
    cluster: Cluster,
    out: Path,
    query: ListQuery,
    users: str | None,
    earlier: Sequence[str],
    attributes: Sequence[str],
    on_empty: Callable[[], object],
    counting: Counting,
    note: Callable[[str], object],
) -> Counter[str]:
    """Write the lists, and return the model version and the numbers of users, rows and lists that are not personal.

    `on_empty` is called if there are no rows, before the file is put in place.
    """
    export = ListExport(store, recommender, query, attributes)
    for warning in export.warnings:
        note(f"Warning: {warning}")
    totals = Counter(users=0, rows=0, not_personal=0, model_version=export.version)

    def counted(batches: Iterable[Lists]) -> Iterator[Lists]:
        for user_ids, answers in batches:
            totals.update(users=len(answers), rows=sum(len(answer.item_ids) for answer in answers))
            totals.update(not_personal=sum(not answer.personalized for answer in answers))
            yield user_ids, answers
        if not totals["rows"]:
            on_empty()

    with (
        ExportUsers(store, user_id_blocks(store, users or None), earlier) as audience,
        export.lists(audience, cluster, counting) as batches,
    ):
        lists = counted(batches)
        if out.suffix.lower() == ".json":
            pairs = ((user, answer.item_ids) for batch in lists for user, answer in zip(*batch, strict=True))
            write_rekko_answer(out, pairs)
        else:
            write_table(out, (export.table.rows(*batch) for batch in lists), export.table.schema)
    return totals
