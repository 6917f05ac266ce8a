"""Every figure of speed and memory beside its reference, as a Markdown table. Nothing else should be running."""

import argparse
import re

from benchmarks import batch, http, kernels, methods, serving
from benchmarks.rows import HEADER
from benchmarks.workbench import KEPT, new_home, shortlist

USUAL = [
    (serving.one_process, "retail"),
    (serving.one_process, "medium"),
    (http.over_http, "retail"),
    (serving.four_services, "retail"),
    (serving.under_load, "retail"),
    (serving.under_load, "medium"),
    (serving.start_up, "retail"),
    (kernels.scorer, "retail"),
    (batch.exporting, "medium"),
    (batch.importing, "medium"),
    (batch.against_rectools, "retail"),
    (batch.against_rectools, "medium"),
    (batch.growth, "tenth", "medium"),
    (batch.evaluating, "retail"),
    (methods.methods, "medium"),
]
BIG = [
    (batch.at_scale, "cinema"),
    (batch.at_scale, "market"),
    (serving.one_process, "market"),
    (serving.worker_memory, "market"),  # Before this process maps the bundle, which would lower the workers' share.
    (kernels.index, "market"),
    (methods.methods, "market"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--big", action="store_true", help="add the cinema and market loads")
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="those whose name matches, such as 'one_process retail'"
    )
    options = parser.parse_args()
    KEPT.mkdir(parents=True, exist_ok=True)
    # The first use of each kernel compiles it, once for an installation.
    shortlist(new_home(), "demo", "--no-serve", SHORTLIST_TRAINING__WINDOWS="2")
    print(HEADER, flush=True)
    for rows, *loads in USUAL + BIG if options.big else USUAL:
        if re.search(options.only, " ".join([rows.__name__, *loads])):
            for row in rows(*loads):
                print(row, flush=True)


if __name__ == "__main__":
    main()
