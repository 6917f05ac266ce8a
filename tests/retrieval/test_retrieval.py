"""One contract for every candidate source, and the shortlist that they fill."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.data.queries import Repeats
from shortlist.numeric.arrays import bits_of
from shortlist.numeric.kernels import EMPTY, pick_best
from shortlist.retrieval.eligibility import eligible_items
from shortlist.retrieval.retriever import retrieve_shortlist
from shortlist.retrieval.shortlist import RetrievalOptions
from shortlist.retrieval.sources import SOURCES
from shortlist.settings import load_settings
from shortlist_trainer.fitting import fit
from tests.support.logs import group_of, planted_events, planted_items, quick
from tests.support.models import snapshot_of

PERSONAL = [source for source in SOURCES if source.name not in ("trending", "popular", "newest")]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    home = quick(load_settings(tmp_path_factory.mktemp("retrieval")))
    return fit(snapshot_of(home, planted_events(), planted_items()), home.changed("retrieval", candidates=50))


def user_batch_of(fitted, users):
    return fitted.state.encoder.user_batch([fitted.dataset.whole.profile(user) for user in users])


def users_of(fitted, count):
    return np.flatnonzero(np.diff(fitted.dataset.snapshot.log.offsets))[:count].tolist()


def some_items(fitted, share):
    return fitted.state.catalogue.standing["exists"] & (
        np.random.default_rng(0).random(fitted.state.catalogue.size) < share
    )


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_a_source_proposes_eligible_items_whatever_the_batch(fitted, source):
    allowed, users = some_items(fitted, 0.5), users_of(fitted, 20)

    def proposals(batch):
        user_batch = user_batch_of(fitted, batch)
        return source.retrieve(
            fitted.state, user_batch, eligible_items(bits_of(allowed), user_batch, Repeats.ALLOW, False), 10
        ).proposals

    together = proposals(users)
    assert (together[:, 0] != EMPTY).all()
    assert allowed[together[together != EMPTY]].all()
    assert together.tolist() == [proposals([user])[0].tolist() for user in users]


@pytest.mark.parametrize("source", PERSONAL, ids=lambda source: source.name)
def test_a_personal_source_finds_the_users_own_group(fitted, source):
    user_batch, ids = user_batch_of(fitted, users_of(fitted, 40)), fitted.state.catalogue.ids
    eligible = eligible_items(bits_of(some_items(fitted, 1)), user_batch, Repeats.ALLOW, False)
    proposals = source.retrieve(fitted.state, user_batch, eligible, 10).proposals
    own = [group_of(item) for item in ids.of_keys(user_batch.items[user_batch.offsets[:-1]])]
    assert (
        np.mean(
            [group_of(item) == group for row, group in zip(proposals, own, strict=True) for item in ids.of_keys(row)]
        )
        > 0.9
    )


@pytest.mark.parametrize("share", [0.03, 0.3, 1])
@pytest.mark.parametrize("repeats", list(Repeats))
def test_a_shortlist_is_full_distinct_and_eligible(fitted, share, repeats):
    allowed, user_batch = some_items(fitted, share), user_batch_of(fitted, users_of(fitted, 20))
    shortlist = retrieve_shortlist(fitted.state, user_batch, RetrievalOptions(5, repeats=repeats), bits_of(allowed))
    for user in range(20):
        seen, eligible = (
            {*user_batch.seen[slice(*user_batch.seen_offsets[user : user + 2])]},
            {*np.flatnonzero(allowed)},
        )
        eligible = {Repeats.ALLOW: eligible, Repeats.ONLY: eligible & seen}.get(repeats, eligible - seen)
        items = shortlist.items[slice(*shortlist.offsets[user : user + 2])]
        assert len(items) == len({*items} & eligible) == min(50, len(eligible))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from([-1.0, 0.0, 1e-30, 0.5, 2.0]), st.booleans()), min_size=1), st.integers(0, 12)
)
def test_picking_the_best_equals_sorting(entries, count):
    scores, eligible = np.array([score for score, _ in entries], np.float32), np.array([flag for _, flag in entries])
    keys = np.arange(len(entries), dtype=np.int32)
    tiebreaks, best = np.random.default_rng(0).permutation(keys), np.empty(count, np.int32)

    pick_best(keys, scores, bits_of(eligible), tiebreaks, best)

    wanted = sorted(keys[eligible & (scores > 0)], key=lambda key: (-scores[key], -tiebreaks[key]))
    assert best.tolist() == [*wanted, *[EMPTY] * count][:count]
