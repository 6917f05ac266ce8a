"""Why an item is in a user's list, or where it fell out: as data, as sentences and as HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from html import escape
from typing import Any

from shortlist.bundle.manifest import RANKER, label_of
from shortlist.data.queries import Reason, Recommendations


class ItemOutcome(StrEnum):
    """What became of an item, in the order of a request's steps. An item has the first that applies."""

    UNKNOWN = "unknown"
    HIDDEN = "hidden"
    UNAVAILABLE = "unavailable"
    UNLISTED = "unlisted"
    EXCLUDED = "excluded"
    REJECTED = "rejected"
    SEEN = "seen"
    NOT_SEEN = "not_seen"
    BROWSED = "browsed"
    FILTERED = "filtered"
    NOT_PROPOSED = "not_proposed"
    HELD_BACK = "held_back"
    OUTRANKED = "outranked"
    RECOMMENDED = "recommended"


_CAUSES = {
    ItemOutcome.UNKNOWN: "no item has this id",
    ItemOutcome.HIDDEN: "it is hidden, or the latest snapshot of the catalogue left it out",
    ItemOutcome.UNAVAILABLE: "it is outside its dates, and available only {rule}",
    ItemOutcome.UNLISTED: "events name it, but the catalogue does not list it",
    ItemOutcome.EXCLUDED: "the request excludes it",
    ItemOutcome.REJECTED: "the user disliked or returned it",
    ItemOutcome.SEEN: "the user has already had it, and this list allows no repeats",
    ItemOutcome.NOT_SEEN: "the user has not had it, and the request asks for repeats only",
    ItemOutcome.BROWSED: "the user viewed it, saved it or put it in the cart during this visit",
    ItemOutcome.FILTERED: "it does not pass {rule}",
    ItemOutcome.NOT_PROPOSED: (
        "no source proposed it, or none strongly enough to make it one of the {candidates:,} candidates. "
        "As a candidate it would have ranked {rank}"
    ),
    ItemOutcome.HELD_BACK: "it ranked {rank} of {candidates:,} candidates, but was held back by {rule}",
    ItemOutcome.OUTRANKED: "it ranked {rank} of {candidates:,} candidates, and the list holds {count:,}",
}
_CONTRIBUTIONS_HEADING = "What moved its score most, in log-odds against the average candidate:"


@dataclass(frozen=True, slots=True)
class Contribution:
    """How far the ranker's features that measure one thing moved an item's score, taken together."""

    feature: str
    """The one of them that did the most."""
    description: str
    """What they measure, in plain words."""
    effect: float
    """Their contribution to this item's log-odds, less their mean contribution to the user's candidates."""
    value: float | None
    """The feature's value, or None if it is missing."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why an item is in a user's list, or why not. `str()` gives it as sentences.

    The fields from `rank` on are filled only for an item that was eligible, and so could be scored.
    """

    user_id: str
    item_id: str
    outcome: ItemOutcome
    model_version: int
    count: int
    """The length of the list."""
    ordering: str
    """What ordered the list: `ranker`, or the name of a first-stage score."""
    personalized: bool
    degraded: bool
    rule: str = ""
    """The filter, the variety rule or the dates that kept the item out."""
    rank: int | None = None
    """From 1: its position in the list, or else the one that its score gives it among the candidates."""
    candidates: int | None = None
    """How many candidates it competed with, itself included unless no source proposed it."""
    first_stage_rank: int | None = None
    score: float | None = None
    sources: Sequence[str] = ()
    """The sources that proposed it."""
    reasons: Sequence[Reason] = ()
    boost: float = 1.0
    """The product of the factors of the boosts that it passes."""
    contributions: Sequence[Contribution] = ()
    """The largest, whether up or down, first. Empty unless the ranker ordered the list."""

    @property
    def recommended(self) -> bool:
        """Whether the item is in the list."""
        return self.outcome is ItemOutcome.RECOMMENDED

    def sentences(self, titles: Mapping[str, str] | None = None) -> list[str]:
        """Return the verdict, and then the rest but for the contributions. Items go by their `titles`, if given."""
        titles = titles or {}
        sentences = [self._verdict(titles.get(self.item_id) or self.item_id)]
        if self.sources and self.first_stage_rank:
            sources = ", ".join(self.sources)
            sentences.append(f"Proposed by {sources}, it was {_ordinal(self.first_stage_rank)} after the first stage.")
        elif self.first_stage_rank:
            sentences.append("No source proposed it: it joined the candidates to fill them up, or for a boost.")
        if self.reasons:
            texts = (
                f"because of {titles[reason.item_id]}" if titles.get(reason.item_id) else reason.text
                for reason in self.reasons
            )
            sentences.append(f"Reasons: {'; '.join(texts)}.")
        if self.score is not None:
            boosted = f", after the request's boosts multiplied it by {self.boost:g}" if self.boost != 1 else ""
            sentences.append(f"Its score is {self.score:.3g}{boosted}.")
            if self.ordering != RANKER:
                personal = "" if self.personalized else ", which is the same for everyone"
                sentences.append(f"The ranker did not order this list. It follows {label_of(self.ordering)}{personal}.")
        if self.degraded:
            sentences.append("A stage was down and was skipped, so the usual list may differ.")
        return sentences

    def lines(self, titles: Mapping[str, str] | None = None) -> list[str]:
        """Return the sentences, and then a line for each contribution."""
        lines = self.sentences(titles)
        if self.contributions:
            lines.append(_CONTRIBUTIONS_HEADING)
            lines += [f"  {one.effect:+.2f}  {one.description} ({one.feature})" for one in self.contributions]
        return lines

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, `recommended` and the sentences as `text`, in a form that `json.dumps` takes."""
        return asdict(self) | {"recommended": self.recommended, "text": str(self)}

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        verdict, *rest = map(escape, self.sentences())
        html = f"<p><b>{verdict}</b></p>" + "".join(f"<p>{sentence}</p>" for sentence in rest)
        if self.contributions:
            rows = "".join(
                f'<tr><td>{one.effect:+.2f}</td><td style="text-align: left">{escape(one.description)}</td>'
                f'<td style="text-align: left"><code>{escape(one.feature)}</code></td></tr>'
                for one in self.contributions
            )
            html += f"<p>{_CONTRIBUTIONS_HEADING}</p><table>{rows}</table>"
        return f"<div>{html}</div>"

    def _verdict(self, item: str) -> str:
        whose = f"the list for {self.user_id or 'an anonymous visitor'}"
        rank = _ordinal(self.rank) if self.rank else ""
        if self.recommended:
            return f"{item} is {rank} in {whose}, out of {self.candidates:,} candidates."
        cause = _CAUSES[self.outcome].format(rule=self.rule, rank=rank, candidates=self.candidates, count=self.count)
        return f"{item} is not in {whose}: {cause}."


@dataclass(frozen=True, slots=True)
class CandidateOrigin:
    """How an item became a candidate."""

    sources: Sequence[str]
    """The sources that proposed it. None did if it only filled the shortlist up, or joined it for a boost."""
    first_stage_rank: int


@dataclass(frozen=True, slots=True)
class Funnel:
    """A list, and the candidates that it was chosen from."""

    answer: Recommendations
    candidates: Mapping[str, CandidateOrigin]
    """Where each candidate came from, by item id."""


def _ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{suffix}"
