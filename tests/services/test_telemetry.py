"""Metrics, traces, and the dashboard and alerts that rely on them."""

import json
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
import yaml
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from shortlist.errors import InvalidInputError
from shortlist_services.telemetry.logs import log
from tests.conftest import skip_unless_strict
from tests.services.shop import LAST_DAY
from tests.support.servers import Deployment

DEPLOY = Path(__file__).parents[2] / "deploy"
FAN = "books-fan-1"


def expressions():
    panels = json.loads((DEPLOY / "dashboard.json").read_text())["panels"]
    (group,) = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
    targets = [target for panel in panels for target in panel["targets"]] + group["rules"]
    return [target["expr"].replace("$__rate_interval", "5m") for target in targets]


@pytest.fixture(scope="module")
def samples(copy_shop):
    """Of all four services, after two personal lists, one for a stranger, a refusal, and a degraded list."""
    with Deployment(copy_shop("sqlite"), split=True, metrics_port=0) as deployment:
        for user_id in (FAN, FAN, "stranger"):
            deployment.client.recommend(user_id)
        with pytest.raises(InvalidInputError):
            deployment.client.recommend(count=-1)
        deployment.stop("ranking")
        deployment.client.recommend(FAN)
        registries = [worker.telemetry.metrics.registry for worker in deployment.workers.values()]
        return [sample for registry in registries for family in registry.collect() for sample in family.samples]


def test_metrics_count_what_happened(samples):
    def total(name, **labels):
        return sum(s.value for s in samples if s.name == f"shortlist_{name}" and labels.items() <= s.labels.items())

    assert total("requests_total", service="gateway", method="Recommend", code="OK") == 4
    assert total("requests_total", code="INVALID_ARGUMENT") == 1
    assert total("request_seconds_count", method="Recommend") == 4
    assert total("stage_seconds_count", stage="candidates.shortlist") == 4
    assert total("stage_errors_total", stage="ranking.scores", code="UNAVAILABLE") == 1
    assert (total("lists_total"), total("lists_total", degraded="true")) == (4, 1)
    assert total("lists_total", personalized="false") == 1
    assert total("model_version", service="gateway") == 2
    assert 0 < time.time() - total("model_timestamp_seconds", service="gateway") < 86_400
    assert abs(total("last_event_timestamp_seconds", service="features") - LAST_DAY.timestamp()) < 86_400


def test_the_dashboard_and_the_alerts_name_only_real_metrics_and_labels(samples):
    labels = {sample.name: set(sample.labels) for sample in samples}
    for expression in expressions():
        grouped = {name for names in re.findall(r"by \((.*?)\)", expression) for name in names.split(", ")}
        for name, selector in re.findall(r"(shortlist_\w+)(\{.*?\})?", expression):
            assert grouped | set(re.findall(r"(\w+)!?=", selector)) <= labels[name], expression


def test_promtool_accepts_the_alerts_and_the_dashboards_queries(tmp_path):
    if not shutil.which("promtool"):
        skip_unless_strict("promtool is not on the PATH: it comes with Prometheus.")
    rules = [{"record": f"query_{place}", "expr": text} for place, text in enumerate(expressions())]
    (tmp_path / "queries.yml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", DEPLOY / "alerts.yml", tmp_path / "queries.yml"], check=True)


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []
        self.resources = []

    def Export(self, request, context):
        self.spans += [span for part in request.resource_spans for scope in part.scope_spans for span in scope.spans]
        for part in request.resource_spans:
            self.resources.append({one.key: one.value.string_value for one in part.resource.attributes})
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture
def collector():
    collector, server = Collector(), grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield collector
    server.stop(0)


@pytest.mark.parametrize(
    ("variable", "value", "name"),
    [
        ("OTEL_SERVICE_NAME", "", "shortlist-gateway"),
        ("OTEL_SERVICE_NAME", "shop", "shop"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=shop", "shop"),
    ],
)
def test_the_standard_variables_name_the_service_in_traces(settings, collector, monkeypatch, variable, value, name):
    monkeypatch.setenv(variable, value)
    with Deployment(settings, traces_endpoint=collector.endpoint) as deployment:
        deployment.client.delete_user("u")
    assert {(one["service.name"], one["shortlist.service"]) for one in collector.resources} == {(name, "gateway")}


def test_one_trace_follows_a_request_through_the_four_services(trained, collector):
    with Deployment(trained, split=True, traces_endpoint=collector.endpoint) as deployment:
        deployment.client.recommend(FAN)
    spans = {span.name: span for span in collector.spans}
    assert len({spans[name].trace_id for name in ("Recommend", "UserBatch", "Shortlist", "Matrix", "Scores")}) == 1
    assert spans["Scores"].parent_span_id == spans["ranking.scores"].span_id
    assert spans["ranking.scores"].parent_span_id == spans["Recommend"].span_id


def test_a_flood_of_one_warning_is_thinned_without_hiding_another(caplog):
    for _ in range(200):
        log.warning("%s is flooding.", "One part")
    log.warning("%s is flooding.", "Another")
    assert 1 <= caplog.text.count("One part") < 100
    assert "Another" in caplog.text
