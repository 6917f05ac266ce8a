"""Which versions really answer, found by asking the stages: the registry says only which ones should."""

from dataclasses import dataclass

import numpy as np

from shortlist.bundle.checks import HeldBack, held_back
from shortlist.data.experiments import Experiment
from shortlist.data.times import wall_clock
from shortlist.errors import UnavailableError, VersionNotLoadedError
from shortlist.recommend.stages import UserRequest
from shortlist.recommend.store_view import StoreView
from shortlist.retrieval.shortlist import RetrievalOptions
from shortlist_services.console.site import Site


@dataclass(frozen=True, slots=True)
class Serving:
    active: int | None
    served: int | None
    """The active version, or the previous one in its place, or None if neither is loaded."""
    problems: dict[int, str]
    """Why a version that is in use does not answer."""
    held_back: HeldBack | None
    experiment: Experiment | None
    """The running experiment."""


def serving_of(site: Site, view: StoreView) -> Serving:
    registry, now = view.registry, wall_clock()
    in_use = [version for version in dict.fromkeys([registry.active, *registry.tested(now)]) if version is not None]
    problems = {version: problem for version in in_use if (problem := _problem(site, view, version))}
    served = registry.active
    if served in problems:
        served = None if registry.previous is None or _problem(site, view, registry.previous) else registry.previous
    running = registry.experiment if registry.experiment and registry.experiment.runs_at(now) else None
    return Serving(registry.active, served, problems, held_back(registry), running)


def _problem(site: Site, view: StoreView, version: int) -> str:
    if version not in view.manifests:
        return view.unreadable.get(version, "It is not in the registry.")
    stages, manifest = site.stages, view.manifests[version]
    try:
        stages.candidates.shortlist(
            version, stages.features.user_batch(version, [UserRequest("")]), RetrievalOptions(1)
        )
        for name, ranker in manifest.rankers.items():
            if ranker.baseline is None:
                stages.ranking.scores(version, name, np.zeros((len(ranker.features), 1), np.float32))
    except VersionNotLoadedError as error:
        return str(error)
    except UnavailableError:
        pass  # A service that is down says nothing about the version.
    return ""
