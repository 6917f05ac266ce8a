"""What the sources made of each candidate, beside the user's other candidates."""

import numpy as np

from shortlist.arrays import Floats, Offsets
from shortlist.features.group import Feature, Group
from shortlist.kernels import summing_kernel
from shortlist.recipe import Recipe
from shortlist.retrieval.shortlisting import BLEND
from shortlist.retrieval.sources import SOURCES
from shortlist.stages import Shortlist, Tastes
from shortlist.state import ModelState


@summing_kernel
def _standardise(offsets: Offsets, scores: Floats, usual_size: int, z_scores: Floats, ranks: Floats) -> None:
    """Against the first `usual_size` candidates, so that a longer shortlist leaves the figures as they were."""
    for user in range(len(offsets) - 1):
        own = scores[offsets[user] : offsets[user + 1]]
        usual = own[:usual_size]
        total = squares = 0.0
        for place in range(len(usual)):
            total += usual[place]
        mean = total / len(usual)
        for place in range(len(usual)):
            squares += (usual[place] - mean) ** 2
        scale = 1 / max(np.sqrt(squares / len(usual)), 1e-12)
        for row in range(len(own)):
            above = np.float32(0)
            for place in range(len(usual)):
                above += usual[place] > own[row]
            z_scores[offsets[user] + row], ranks[offsets[user] + row] = (own[row] - mean) * scale, above


def _features(recipe: Recipe) -> list[Feature]:
    features = [Feature(BLEND)]
    for source in SOURCES:
        own = [f"{source.name}_z", f"{source.name}_rank", *[source.name] * source.comparable, *source.details(recipe)]
        features += [Feature(name, source.reason) for name in own]
    return features


def _fill(state: ModelState, _: Tastes, shortlist: Shortlist, out: Floats) -> None:
    out[0], read, written = shortlist.scores[0], 1, 1
    for source in SOURCES:
        usual_size = state.recipe.retrieval.candidates
        _standardise(shortlist.offsets, shortlist.scores[read], usual_size, out[written], out[written + 1])
        end = read + 1 + len(source.details(state.recipe))
        copied = shortlist.scores[read + (not source.comparable) : end]
        out[written + 2 : written + 2 + len(copied)] = copied
        read, written = end, written + 2 + len(copied)


SCORES = Group(_features, _fill)
