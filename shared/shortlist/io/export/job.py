"""Runs the serving pipeline over batches of users, here or on a cluster, and streams the lists to a file."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path

from google.protobuf import json_format

from shortlist.data.queries import ListQuery
from shortlist.errors import InvalidInputError, option
from shortlist.io.export.audience import ExportUsers
from shortlist.io.export.lists import Lists, list_job
from shortlist.io.export.table import ListTable
from shortlist.io.writers import write_rekko_answer, write_table
from shortlist.parallel.cluster import Cluster
from shortlist.recommend.recommender import Recommender
from shortlist.rpc.messages import list_query
from shortlist.store import Store
from shortlist.v1.recommender_pb2 import RecommendRequest


def read_request(path: Path | None, count: int | None) -> ListQuery:
    """The query in a JSON file. A count from the command line goes before the file's."""
    try:
        request = json_format.Parse(path.read_text(encoding="utf-8-sig") if path else "{}", RecommendRequest())
    except (json_format.ParseError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"{path} is not a Recommend request in JSON: {error}") from None
    if request.user_id:
        raise InvalidInputError(f"{path} names a user_id, but is for every list", f"name users with {option('users')}.")
    query = list_query(request)
    return replace(query, count=count) if count else query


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
    counting: Callable[[str, int], AbstractContextManager[Callable[[int], None]]],
    note: Callable[[str], object],
) -> Counter[str]:
    """Returns the numbers of users, of rows, and of lists that are not personal, and the model version of them all.

    `on_empty` is called if there are no rows, before the file is put in place.
    """
    trial = recommender.recommend(query)  # A wrong request fails here, even with no users.
    version = trial.model_version
    for warning in trial.warnings:
        note(f"Warning: {warning}")
    table = ListTable(store, attributes, query.explain)
    totals = Counter(users=0, rows=0, not_personal=0, model_version=version)

    def made(audience: ExportUsers) -> Generator[Lists, None, None]:
        """Closing it ends the work that is under way, before the store is closed."""
        yield from cluster.map(list_job(store, recommender, query, version), audience.batches())

    with (
        ExportUsers(store, users, earlier) as audience,
        counting("Lists", audience.size) as advance,
        closing(made(audience)) as results,
    ):

        def counted(batches: Iterable[Lists]) -> Iterator[Lists]:
            for user_ids, answers in batches:
                totals.update(users=len(answers), rows=sum(len(answer.item_ids) for answer in answers))
                totals.update(not_personal=sum(not answer.personalized for answer in answers))
                advance(len(answers))
                yield user_ids, answers
            if not totals["rows"]:
                on_empty()

        lists = counted(results)
        if out.suffix.lower() == ".json":
            pairs = ((user, answer.item_ids) for batch in lists for user, answer in zip(*batch, strict=True))
            write_rekko_answer(out, pairs)
        else:
            write_table(out, (table.rows(*batch) for batch in lists), table.schema)
    return totals
