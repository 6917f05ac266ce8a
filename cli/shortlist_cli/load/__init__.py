"""The load generator behind `shortlist loadtest`.

report = run_load(LoadPlan("127.0.0.1:50051", user_ids=["ann", "bo"], seconds=5, rate=200))
print(report.total.per_second, report.total.latency_ms["p99"])
"""

from shortlist_cli.load.plan import LoadMethod, LoadPlan, parse_mix
from shortlist_cli.load.report import LoadReport
from shortlist_cli.load.run import check_gateway, run_load

__all__ = ["LoadMethod", "LoadPlan", "LoadReport", "check_gateway", "parse_mix", "run_load"]
