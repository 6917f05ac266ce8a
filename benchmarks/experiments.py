"""How often an experiment's report names a winner, on simulated users: `python -m benchmarks.experiments`."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from shortlist.experiments import Arm, Experiment, Report
from shortlist.experiments.analysis import analyse
from shortlist.experiments.assignment import arm_index
from shortlist.store.outcomes import UserOutcome

_ACTIVITY_SHAPE = 0.8
"""The shape of a gamma distribution with mean 1: half of the users take nothing, and a few take ten items or more."""
_RECOMMENDED_SHARE = 0.3


def reports(lifts: Sequence[float], users: int, trials: int, weights: Sequence[int] = ()) -> Iterator[Report]:
    """Yield a report for each simulated trial. An arm's users have `1 + lift` goal events on average.

    Each trial has its own name, and so its own assignment of users to arms.
    """
    random = np.random.default_rng(0)
    arms = tuple(Arm("ABCDE"[index], weight=weight) for index, weight in enumerate(weights or [1] * len(lifts)))
    user_ids = [f"user-{number}" for number in range(users)]
    for trial in range(trials):
        experiment = Experiment(f"trial-{trial}", arms, "all", started_at=0, ends_at=1, keep=1)
        arm_indices = [arm_index(experiment, user_id) for user_id in user_ids]
        activity = random.gamma(_ACTIVITY_SHAPE, 1 / _ACTIVITY_SHAPE, users)
        taken = random.poisson(activity * (1 + np.array(lifts)[arm_indices]))
        counts = zip(arm_indices, taken.tolist(), random.binomial(taken, _RECOMMENDED_SHARE).tolist(), strict=True)
        outcomes = [
            UserOutcome(index, 0, 1, goal_events=goal, on_recommended=recommended)
            for index, goal, recommended in counts
        ]
        yield analyse(experiment, outcomes, running=False)


def _row(what: str, lifts: Sequence[float], users: int, trials: int, weights: Sequence[int] = ()) -> str:
    results = list(reports(lifts, users, trials, weights))
    winners = Counter(report.winner for report in results)
    intervals = [report.arms[1].goal_events.difference for report in results]
    covered = sum(interval.low <= lifts[1] <= interval.high for interval in intervals)
    shares = (f"{count / trials:.1%}" for count in (winners["A"], trials - winners["A"] - winners[None], covered))
    return f"| {what} | {users:,} | {trials:,} | {' | '.join(shares)} |"


if __name__ == "__main__":
    print("| Arms | Users | Trials | The control won | A challenger won | The interval held the true difference |")
    print(_row("two equal", [0, 0], 2_000, 2_000))
    print(_row("two equal, split 90,10", [0, 0], 2_000, 1_000, [90, 10]))
    print(_row("three equal", [0, 0, 0], 2_000, 1_000))
    for size in 2_000, 10_000, 20_000:
        print(_row("a planted lift of 10%", [0, 0.1], size, 200))
