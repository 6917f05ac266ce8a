"""One worker: a store, a replica of it in memory, and one service on one port."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

from shortlist import experiments
from shortlist.live import Replica
from shortlist.live.stages import LocalCandidates, LocalFeatures, LocalRanking
from shortlist.model.spec import ModelSpec
from shortlist.recommend.pipeline import Pipeline
from shortlist.recommend.stages import Candidates, Features, Ranking
from shortlist.store import Store
from shortlist_services.candidates.client import RemoteCandidates
from shortlist_services.candidates.service import candidate_service
from shortlist_services.features.client import RemoteFeatures, writes_through
from shortlist_services.features.service import feature_service
from shortlist_services.features.writes import writes_to
from shortlist_services.gateway.impressions import ImpressionLog
from shortlist_services.gateway.service import gateway_service
from shortlist_services.listening import Listener
from shortlist_services.plan import READINESS, STAGE_ROLES, ServiceRole, WorkerPlan, address_of, health_name
from shortlist_services.ranking.client import RemoteRanking
from shortlist_services.ranking.service import ranking_service
from shortlist_services.runtime.access import KEY_REFRESH_SECONDS, Guard, KeyGuard, SecretGuard
from shortlist_services.runtime.endpoint import Endpoint
from shortlist_services.runtime.secret import shared_secret
from shortlist_services.runtime.server import INTERNAL_OPTIONS, PUBLIC_OPTIONS, GrpcServer
from shortlist_services.runtime.service import Handlers, Service
from shortlist_services.runtime.ticker import Ticker
from shortlist_services.runtime.upstream import Upstream
from shortlist_services.telemetry.telemetry import Telemetry

if TYPE_CHECKING:
    from shortlist_services.http.server import HttpServer

REPORT_SECONDS = 0.25
"""How often health and the gauges are brought up to date."""
EXPIRY_SECONDS = 60.0


class Worker:
    """Serves one role from the moment that it is made. Raises `UnavailableError` if the database is unreachable."""

    def __init__(self, plan: WorkerPlan) -> None:
        self._plan = plan
        self.http_url: str | None = None
        self._upstreams: dict[ServiceRole, Upstream] = {}
        self._resources = ExitStack()
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    @property
    def address(self) -> str:
        return replace(self._plan.listener, port=self._server.port).address

    def close(self) -> None:
        """Drain, then let go of everything."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> None:
        plan, serving, closing = self._plan, self._plan.settings.serving, self._resources.callback
        self.telemetry = Telemetry(plan.service, serving)
        closing(self.telemetry.close)
        self._store = Store.open(plan.settings, create="if_prepared")
        closing(self._store.close)
        guard = self._guard()
        self._replica = Replica(self._store, plan.settings)
        closing(self._replica.close)
        self.endpoint = Endpoint(self._service(), guard, self.telemetry, serving)
        closing(self.endpoint.close)
        self._replica.start()
        tls, options = (serving.tls, PUBLIC_OPTIONS) if plan.public else (serving.internal_tls, INTERNAL_OPTIONS)
        http = self._serve_http(plan.http, guard) if plan.http and isinstance(guard, KeyGuard) else None
        self._server = GrpcServer(self.endpoint, plan.listener, tls, options)
        closing(self._server.drain, serving.drain_seconds)
        if http:
            closing(http.start_draining)  # So that the two drain at the same time.
        self._report()
        closing(Ticker("The health report", REPORT_SECONDS, self._report).close)
        if plan.role in ("all", "features"):
            closing(Ticker("Expiring impressions", EXPIRY_SECONDS, lambda: experiments.expire(self._store)).close)

    def _serve_http(self, listener: Listener, guard: KeyGuard) -> "HttpServer":
        from shortlist.experiments import report
        from shortlist_services.console.reports import Reports
        from shortlist_services.console.routes import Console
        from shortlist_services.console.site import Site
        from shortlist_services.console.traffic import SAMPLE_SECONDS, Traffic
        from shortlist_services.http.app import http_app
        from shortlist_services.http.server import HttpServer

        serving, closing = self._plan.settings.serving, self._resources.callback
        assert self.telemetry.metrics, "An HTTP port turns them on."
        traffic = Traffic(self.telemetry.metrics.registry_of_all_workers())
        closing(Ticker("Sampling the traffic", SAMPLE_SECONDS, traffic.record_sample).close)
        site = Site(self._store, self._replica, self._stages, traffic, Reports(partial(report, self._store)))
        console = Console(site, guard)
        closing(console.close)
        probes = (lambda: self._replica.is_healthy), (lambda: self._replica.is_ready)
        app = http_app(self.endpoint, guard, serving.http_hosts, *probes, console.routes())
        server = HttpServer(app, listener, serving)
        closing(server.close)
        self.http_url = replace(self._plan, http=replace(listener, port=server.port)).http_url
        return server

    def _guard(self) -> Guard:
        serving, exposed = self._plan.settings.serving, self._plan.listener.exposed
        if not self._plan.public:
            return SecretGuard(shared_secret(self._plan.settings, exposed))
        guard = KeyGuard(self._store, exposed and not serving.insecure)
        self._resources.callback(Ticker("Reading the API keys", KEY_REFRESH_SECONDS, guard.refresh).close)
        return guard

    def _service(self) -> Service:
        replica = self._replica
        match self._plan.role:
            case "candidates":
                candidates = replica.candidates()
                return candidate_service(candidates, partial(_spec_of, candidates))
            case "features":
                features = replica.features()
                return feature_service(features, partial(_spec_of, features), writes_to(self._store))
            case "ranking":
                ranking = replica.ranking()
                return ranking_service(ranking, partial(_feature_count, ranking))
            case "all":
                return self._gateway(
                    replica.features(), replica.candidates(), replica.ranking(), writes_to(self._store)
                )
            case "gateway":
                to_candidates, to_features, to_ranking = map(self._upstream, STAGE_ROLES)
                stages = RemoteFeatures(to_features), RemoteCandidates(to_candidates), RemoteRanking(to_ranking)
                return self._gateway(*stages, writes_through(to_features))

    def _gateway(self, features: Features, candidates: Candidates, ranking: Ranking, writes: Handlers) -> Service:
        self._stages, timed = Pipeline(features, candidates, ranking), self.telemetry.timed
        stages = timed(features, Features), timed(candidates, Candidates), timed(ranking, Ranking)
        impressions = ImpressionLog(writes["RecordImpressions"])
        self._resources.callback(impressions.close)
        return gateway_service(self._replica.recommender(*stages), writes, self.telemetry, impressions)

    def _upstream(self, role: ServiceRole) -> Upstream:
        settings = self._plan.settings.changed("serving", secret=shared_secret(self._plan.settings, exposed=False))
        upstream = self._upstreams[role] = Upstream(role, address_of(role, settings), settings.serving, self.telemetry)
        self._resources.callback(upstream.close)
        return upstream

    def _report(self) -> None:
        """Update health and the gauges. A gateway also reports its upstreams, but stays healthy without them."""
        for name in ("", self.endpoint.service.name):
            self._server.report(name, self._replica.is_healthy if self._plan.public else self._replica.is_ready)
        self._server.report(READINESS, self._replica.is_ready)
        for role, upstream in self._upstreams.items():
            self._server.report(health_name(role), upstream.healthy)
        if self.telemetry.metrics:
            self.telemetry.metrics.update_gauges(self._replica.registry, self._replica.newest_event_time())


def _spec_of(stage: Features | Candidates, version: int) -> ModelSpec:
    assert isinstance(stage, LocalFeatures | LocalCandidates)
    return stage.models.get(version).state(stage.follower.current()).spec


def _feature_count(stage: Ranking, version: int, ranker: str) -> int:
    assert isinstance(stage, LocalRanking)
    return int(stage.forests.get(version)[ranker].leaf_contributions.shape[2])
