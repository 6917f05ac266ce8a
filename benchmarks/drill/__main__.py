"""Kill, pause and switch a running Shortlist under load, and check that callers were never wronged."""

import argparse
import sys

from benchmarks.drill.faults import FULL, SHORT
from benchmarks.drill.run import DATABASES, drill


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="each fault once or twice")
    parser.add_argument("--database", choices=DATABASES, help="default: each in turn")
    parser.add_argument("--seed", type=int, default=0, help="for the order of the faults")
    options = parser.parse_args()
    passed = True
    for database in [options.database] if options.database else DATABASES:
        findings = drill(database, SHORT if options.short else FULL, options.seed)
        print(f"\n{database}\n{findings}", flush=True)
        passed &= findings.passed
    sys.exit(not passed)


if __name__ == "__main__":
    main()
