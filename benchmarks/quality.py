"""MNAP@20 on the real splits, by `import`, `train --goal all` with each split's horizon and repeats, and `export`."""

import statistics

from benchmarks.scorer import ListScores
from benchmarks.workbench import (
    chosen_splits,
    copy_of,
    exported_scores,
    import_split,
    new_home,
    shortlist,
    task_options,
)

SEEDS = (0, 1, 2)


def scores_with(name: str, variants: list[dict[str, str]]) -> list[ListScores]:
    """Return the scores of one training for each set of environment variables, each in a home of its own."""
    import_split(imported := new_home(), name)
    scores = []
    for variables in variants:
        shortlist(settings := copy_of(imported), "train", *task_options(name), **variables)
        scores.append(exported_scores(settings, name))
    return scores


def main() -> None:
    names = chosen_splits(__doc__)
    print("| Split | Mean | Seeds | Standard error |\n| --- | --- | --- | --- |")
    for name in names:
        runs = scores_with(name, [{"SHORTLIST_TRAINING__SEED": str(seed)} for seed in SEEDS])
        mean, stderr = statistics.mean(run.mnap for run in runs), statistics.mean(run.mnap_stderr for run in runs)
        seeds = ", ".join(f"{run.mnap:.4f}" for run in runs)
        print(f"| `{name}` | {mean:.4f} | {seeds} | {stderr:.4f} |", flush=True)


if __name__ == "__main__":
    main()
