"""Which arm a user is in. It follows from the id alone, so every replica agrees without asking."""

from dataclasses import dataclass
from hashlib import sha256

from shortlist.data.experiments import Arm, Experiment, Impression, pack_items
from shortlist.data.queries import Recommendations


def arm_index(experiment: Experiment, user_id: str) -> int:
    """Return the index of the user's arm. The name salts the hash, so that experiments are independent."""
    digest = sha256(f"{experiment.name}:{user_id}".encode()).digest()
    point = int.from_bytes(digest[:8]) % sum(arm.weight for arm in experiment.arms)
    index = 0
    while (point := point - experiment.arms[index].weight) >= 0:
        index += 1
    return index


@dataclass(frozen=True, slots=True)
class Assignment:
    """One request's part in an experiment."""

    experiment: Experiment
    arm_index: int
    """The index of the arm."""
    user_id: str
    time: int
    active_version: int | None

    @property
    def arm(self) -> Arm:
        return self.experiment.arms[self.arm_index]

    def impression(self, recommendation_id: str, answer: Recommendations) -> Impression:
        return Impression(
            recommendation_id,
            self.experiment.name,
            self.arm_index,
            self.user_id,
            self.time,
            answer.model_version,
            answer.model_version != (self.arm.version or self.active_version),
            answer.degraded,
            pack_items(answer.item_ids),
        )
