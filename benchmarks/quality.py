"""MNAP@20 on the real splits with the default settings, by the commands that a user runs."""

import statistics

from benchmarks.workbench import (
    REAL_SPLITS,
    copy_of,
    exported_score,
    import_split,
    new_home,
    require_data,
    shortlist,
    task_options,
)

SEEDS = (0, 1, 2)


def scores_with(name: str, variants: list[dict[str, str]]) -> list[float]:
    """For each set of variables, from a home of its own."""
    import_split(imported := new_home(), name)
    scores = []
    for variables in variants:
        shortlist(settings := copy_of(imported), "train", *task_options(name), **variables)
        scores.append(exported_score(settings, name))
    return scores


def main() -> None:
    require_data()
    print("| Split | Mean | Seeds |\n| --- | --- | --- |")
    for name in REAL_SPLITS:
        scores = scores_with(name, [{"SHORTLIST_TRAINING__SEED": str(seed)} for seed in SEEDS])
        print(f"| `{name}` | {statistics.mean(scores):.4f} | {', '.join(f'{one:.4f}' for one in scores)} |", flush=True)


if __name__ == "__main__":
    main()
