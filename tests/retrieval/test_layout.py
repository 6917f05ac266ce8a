"""A source owns its parts, and a stored model goes by its own list of sources and rankers."""

import sys
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from shortlist.bundle.files import write_bundle
from shortlist.bundle.manifest import HORIZON
from shortlist.data.queries import ListQuery, ReasonKind
from shortlist.data.times import DAY
from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.live import Replica
from shortlist.live.in_process import open_recommender
from shortlist.numeric.arrays import Floats
from shortlist.recommend.pipeline import Pipeline, ServingPlan
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval import sources
from shortlist.retrieval.shortlist import RetrievalOptions
from shortlist.retrieval.source import Source, SourceResult
from shortlist.retrieval.sources.charts import top_of
from shortlist.settings.section import Section
from shortlist.store import Store
from shortlist_trainer.fitting import fit
from tests.support.logs import quick
from tests.support.models import lists_for, train_on

USERS = [f"user-{user % 4}-{user}" for user in range(8)]


class BuyerSettings(Section):
    power: float = 1.0


@dataclass(frozen=True)
class BuyerCounts:
    counts: Floats


def retrieve_by_buyers(state, _user_batch, eligible, quota):
    counts = state.first_stage.fitted("buyers", BuyerCounts).counts

    def score(_offsets, items, out):
        out[0] = counts[items]

    return SourceResult(top_of(counts, np.argsort(-counts).astype(np.int32), eligible, quota), score)


def fit_buyers(data):
    power = BuyerSettings(**BUYERS.settings_in(data.spec)).power
    return BuyerCounts((np.bincount(data.pairs.items, minlength=data.size) ** power).astype(np.float32))


BUYERS = Source("buyers", ReasonKind.POPULAR, retrieve_by_buyers, 30, BuyerSettings, is_fitted=True, is_personal=False)


def explained(settings):
    with open_recommender(settings) as (_, recommender):
        return recommender.recommend_many(USERS, ListQuery(explain=True))


def test_a_new_source_needs_a_serving_part_a_fitter_and_a_line_and_leaves_old_bundles_alone(planted, monkeypatch):
    before = explained(planted)
    with monkeypatch.context() as patch:
        patch.setattr(sources, "SOURCES", (BUYERS, *reversed(sources.SOURCES)))
        patch.setitem(sys.modules, "shortlist_trainer.retrieval.sources.buyers", SimpleNamespace(fit=fit_buyers))
        assert explained(planted) == before

        manifest = train_on(planted.model_copy(update={"sources": {"buyers": {"power": 0.5}}}), force=True).manifest
        assert (manifest.sources[0].name, manifest.sources[0].settings) == ("buyers", {"power": 0.5})
        assert "sources.buyers.counts.npy" in manifest.checksums
        assert "buyers_rank" in manifest.ranker.importance
        assert {answer.model_version for answer in explained(planted)} == {2}
        train_on(planted, force=True)
    with pytest.raises(UnavailableError, match=r"source 'buyers'.*upgrade"):
        lists_for(planted, USERS)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"sources": {"linaer": {}}}, "no source 'linaer'"),
        ({"sources": {"linear": {"rigde": 1}}}, "did you mean 'ridge'"),
        ({"retrieval": {"quotas": {"trendy": 1}}}, "no source 'trendy'"),
        ({"retrieval": {"quotas": {"trending": 0}}}, "1 or more"),
    ],
)
def test_a_wrong_setting_of_a_source_is_named(planted, change, named):
    settings = planted.changed("retrieval", **change.get("retrieval", {}))
    with pytest.raises(InvalidInputError, match=named):
        train_on(settings.model_copy(update={"sources": change.get("sources", {})}))


def test_a_bundle_holds_several_rankers_each_with_its_own_features(planted):
    with Store.open(planted) as store:
        fitted = fit(store.snapshot(), quick(planted))
        record, ranker = fitted.manifest.ranker, fitted.artifacts.rankers[HORIZON]
        other = replace(ranker, forest=replace(ranker.forest, leaf_values=ranker.forest.leaf_values * 0))
        records = {HORIZON: record, "other": record.model_copy(update={"features": record.features[:-1]})}
        other = replace(other, forest=replace(other.forest, lanes=np.zeros_like(other.forest.lanes)))
        artifacts = replace(fitted.artifacts, rankers={HORIZON: ranker, "other": other})
        version = store.models.reserve()
        manifest = fitted.manifest.model_copy(update={"rankers": records})
        manifest = write_bundle(planted.bundles / str(version), artifacts, manifest)
        store.models.publish(version, manifest.model_dump_json(), fitted.state.statistics.table, activate=True)

        with Replica(store, planted) as replica:
            pipeline = Pipeline(replica.features(), replica.candidates(), replica.ranking())
            replica.sync()
            plans = (ServingPlan.for_version(version, manifest, ranker=name) for name in records)
            usual, second = (pipeline.run(plan, [UserRequest(USERS[0])], RetrievalOptions(5)) for plan in plans)
    assert len(second.matrix) == len(usual.matrix) - 1
    assert not np.allclose(usual.scores(0), second.scores(0))


def test_the_time_unit_is_apart_from_the_window_of_labels(planted):
    with Store.open(planted) as store:
        snapshot = store.snapshot()
    settings = quick(planted).changed("training", horizon="14d", time_unit="7d", windows=1)
    fitted = fit(snapshot, settings)
    assert round((fitted.held_out.end - fitted.held_out.cutoff) / DAY) == 14
    assert fitted.state.encoder.log_time.ages(np.array([fitted.held_out.cutoff])) == pytest.approx(2)
