"""The split and the verdict, on simulated users whose truth is known."""

from collections import Counter
from dataclasses import replace
from statistics import mean

import pytest
from scipy import stats

from benchmarks.experiments import reports
from shortlist.experiments import Arm, Experiment
from shortlist.experiments.analysis import analyse
from shortlist.experiments.assignment import arm_index
from shortlist.store.outcomes import UserOutcome

TRIAL = Experiment("trial", (Arm("A"), Arm("B")), "all", started_at=0, ends_at=1, keep=1)


def users(arm: int, counts: list[int], **facts) -> list[UserOutcome]:
    return [UserOutcome(arm, 0, 1, goal_events=count, on_recommended=count // 2, **facts) for count in counts]


def test_a_planted_lift_of_a_tenth_is_found():
    made = list(reports([0, 0.1], users=20_000, trials=10))

    assert [report.winner for report in made] == ["B"] * 10
    assert mean(report.arms[1].goal_events.lift for report in made) == pytest.approx(0.1, abs=0.02)


def test_two_equal_arms_give_a_false_winner_about_one_time_in_twenty():
    winners = Counter(report.winner for report in reports([0, 0], users=500, trials=400))

    assert 0.025 < (winners["A"] + winners["B"]) / 400 < 0.08


def test_the_split_follows_the_weights_and_owes_nothing_to_the_last_experiment():
    uneven, ids = replace(TRIAL, name="next", arms=(Arm("A", weight=90), Arm("B", weight=10))), range(10_000)

    pairs = Counter((arm_index(TRIAL, str(user)), arm_index(uneven, str(user))) for user in ids)

    assert pairs == pytest.approx({(0, 0): 4_500, (1, 0): 4_500, (0, 1): 500, (1, 1): 500}, abs=120)


def test_a_users_arm_is_the_same_in_every_release():
    assert "".join(str(arm_index(TRIAL, f"user-{number}")) for number in range(16)) == "0000011110110001"


def test_the_intervals_are_welchs_and_widen_with_more_challengers():
    control, other = [0, 1, 2, 7] * 50, [0, 3, 3, 9] * 50
    three = replace(TRIAL, arms=(*TRIAL.arms, Arm("C")))

    alone = analyse(TRIAL, users(0, control) + users(1, other), False).arms[1].goal_events
    shared = analyse(three, users(0, control) + users(1, other) + users(2, control), False).arms[1].goal_events

    welch = stats.ttest_ind(other, control, equal_var=False)
    for figure, level in (alone, 0.95), (shared, 0.975):
        assert (figure.difference.low, figure.difference.high) == pytest.approx(welch.confidence_interval(level), 0.01)
    assert alone.lift == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("control", "other", "running", "winner", "verdict"),
    [
        ([0, 2] * 100, [2, 4] * 100, False, "B", "Arm B wins"),
        ([2, 4] * 100, [0, 2] * 100, False, "A", "Arm A wins"),
        ([0] * 200, [0, 2] * 100, False, "B", "Arm B wins"),
        ([0, 2] * 100, [0, 2] * 100, False, None, "No winner"),
        ([0, 2] * 100, [2, 4] * 100, True, None, "Arm B is ahead so far"),
        ([0, 2] * 100, [2, 4] * 50, False, None, "not split as planned"),
        ([0] * 20, [5] * 20, False, None, "it takes about 30 users"),
        ([1], [], False, None, "it takes about 30 users"),
        ([], [], True, None, "it takes about 30 users"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_winner_needs_an_end_a_sound_split_and_enough_users(control, other, running, winner, verdict):
    report = analyse(TRIAL, users(0, control) + users(1, other), running)

    assert report.winner == winner
    assert verdict in report.verdict


def test_what_makes_a_report_doubtful_is_said():
    report = analyse(replace(TRIAL, stopped_at=1), users(0, [1] * 9, degraded=1) + users(1, [1], crossed=True), False)

    causes = "stopped early", "100% of the lists of arm A were degraded", "10% of the users", "recommendation_id"
    assert [cause in warning for cause, warning in zip(causes, report.warnings, strict=True)] == [True] * 4
