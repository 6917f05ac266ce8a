"""The load generator behind `shortlist loadtest`.

report = run_load(Plan("127.0.0.1:50051", user_ids=["ann", "bo"], seconds=5, rate=200))
print(report.total.per_second, report.total.latency_ms["p99"])
"""

from shortlist_cli.load.plan import LoadMethod, Plan, parse_mix
from shortlist_cli.load.report import LoadReport
from shortlist_cli.load.run import check_gateway, run_load

__all__ = ["LoadMethod", "LoadReport", "Plan", "check_gateway", "parse_mix", "run_load"]
