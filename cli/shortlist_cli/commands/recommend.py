"""`shortlist recommend`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from shortlist.data.queries import ListQuery, Reason, Recommendations
from shortlist.limits import DEFAULT_COUNT
from shortlist_cli.options import AsJson, Count, Home

if TYPE_CHECKING:
    from shortlist.recommend.explanation import Explanation
    from shortlist.store import Store

_TITLE_WIDTH = 40


def recommend(
    user: Annotated[str, typer.Argument(help="A user's id.")],
    count: Count = DEFAULT_COUNT,
    why: Annotated[
        str | None, typer.Option(metavar="ITEM", help="Say why this item is in the list, or where it fell out.")
    ] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Show one user's list, with the reasons for each item."""
    from shortlist.live.in_process import open_recommender
    from shortlist.settings import load_settings
    from shortlist_cli.display.terminal import print_json

    with open_recommender(load_settings(home)) as (store, recommender):
        query = ListQuery(user, count, explain=True)
        if why is not None:
            _print_explanation(store, recommender.explain(query, why), as_json)
            return
        answer = recommender.recommend(query)
        if not as_json:
            print_list(store, user, answer)
            return
    items = [
        {"item_id": item_id, "score": score, "reasons": [asdict(reason) for reason in reasons]}
        for item_id, score, reasons in zip(answer.item_ids, answer.scores, answer.reasons, strict=True)
    ]
    facts = {"model_version": str(answer.model_version), "personalized": answer.personalized}
    print_json({"user_id": user, "items": items, **facts, "degraded": answer.degraded})


def print_list(store: "Store", user_id: str, answer: Recommendations) -> None:
    """Print a table of a list that was asked for with its reasons."""
    from shortlist_cli.display.terminal import print_table

    causes = [reason.item_id for reasons in answer.reasons for reason in reasons if reason.item_id]
    titles = _titles(store, [*answer.item_ids, *causes])

    def sentence(reason: Reason) -> str:
        return f"because of {titles[reason.item_id]}" if titles.get(reason.item_id) else reason.text

    rows = [
        (rank, item_id, titles.get(item_id, ""), f"{score:.3f}", "; ".join(map(sentence, reasons)))
        for rank, (item_id, score, reasons) in enumerate(
            zip(answer.item_ids, answer.scores, answer.reasons, strict=True), 1
        )
    ]
    kind = "" if answer.personalized else " (not personal)"
    print_table(
        [">#", "Item", "Title", ">Score", "Why"], rows, f"For {user_id}{kind}, by version {answer.model_version}:"
    )


def _print_explanation(store: "Store", explanation: "Explanation", as_json: bool) -> None:
    from shortlist_cli.display.terminal import print_json, say

    if as_json:
        print_json(explanation.to_dict())
        return
    causes = [reason.item_id for reason in explanation.reasons if reason.item_id]
    for line in explanation.lines(_titles(store, [explanation.item_id, *causes])):
        say(line)


def _titles(store: "Store", item_ids: list[str]) -> dict[str, str]:
    from shortlist.data.records import title_of

    return {item_id: title_of(own)[:_TITLE_WIDTH] for item_id, own in store.item_attributes(item_ids).items()}
