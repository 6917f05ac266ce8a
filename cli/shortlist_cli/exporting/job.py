"""Runs the serving pipeline over batches of users, on every core, and streams the lists to a file."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from google.protobuf import json_format

from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.machine import usable_cores
from shortlist.messages import list_query
from shortlist.queries import Answer, ListQuery
from shortlist.recommender import Recommender
from shortlist.store import Store
from shortlist.v1.recommender_pb2 import RecommendRequest
from shortlist_cli.exporting.audience import Audience, Batch
from shortlist_cli.exporting.table import ListTable
from shortlist_cli.files.writers import write_rekko_answer, write_table
from shortlist_cli.output import counting

Lists = tuple[Sequence[str], Sequence[Answer]]


def read_request(path: Path | None, count: int | None) -> ListQuery:
    """The query in a JSON file. A count from the command line goes before the file's."""
    try:
        request = json_format.Parse(path.read_text(encoding="utf-8-sig") if path else "{}", RecommendRequest())
    except (json_format.ParseError, UnicodeDecodeError) as error:
        raise InvalidInputError(f"{path} is not a Recommend request in JSON: {error}") from None
    if request.user_id:
        raise InvalidInputError(f"{path} names a user_id, but is for every list: name users with --users.")
    query = list_query(request)
    return replace(query, count=count) if count else query


def export_lists(
    store: Store,
    recommender: Recommender,
    out: Path,
    query: ListQuery,
    users: str | None,
    earlier: Sequence[str],
    attributes: Sequence[str],
) -> Counter[str]:
    """Returns the numbers of users, of rows, and of lists that are not personal."""
    recommender.recommend(query)  # A wrong request fails here, even with no users.
    table, totals = ListTable(store, attributes, query.explain), Counter(users=0, rows=0, not_personal=0)
    with Audience(store, users, earlier) as audience, counting("Lists", audience.size) as advance:

        def counted(batches: Iterable[Lists]) -> Iterator[Lists]:
            for user_ids, answers in batches:
                if any(answer.degraded for answer in answers):
                    raise UnavailableError("A stage failed during the export, so nothing was written: try again.")
                totals.update(users=len(answers), rows=sum(len(answer.item_ids) for answer in answers))
                totals.update(not_personal=sum(not answer.personalized for answer in answers))
                advance(len(answers))
                yield user_ids, answers

        lists = counted(_lists(recommender, query, audience.batches()))
        if out.suffix.lower() == ".json":
            pairs = ((user, answer.item_ids) for batch in lists for user, answer in zip(*batch, strict=True))
            write_rekko_answer(out, pairs)
        else:
            write_table(out, (table.rows(*batch) for batch in lists), table.schema)
    return totals


def _lists(recommender: Recommender, query: ListQuery, batches: Iterable[Batch]) -> Iterator[Lists]:
    """In order, with only a few batches under way, so that memory does not grow with the number of users."""
    threads, under_way = usable_cores(), deque[Future[Lists]]()

    def answer(batch: Batch) -> Lists:
        return batch.user_ids, recommender.recommend_many(batch.user_ids, query, batch.excluded)

    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            under_way.append(pool.submit(answer, batch))
            if len(under_way) > 2 * threads:
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)
