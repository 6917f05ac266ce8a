"""The ways to run: in this process or in supervised children, as one service or as four."""

import os
import secrets
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pydantic import SecretStr

from shortlist.errors import InvalidInputError
from shortlist.settings import Settings
from shortlist.system.machine import raise_open_file_limit
from shortlist_services.launcher.process import start_worker, stop_on
from shortlist_services.launcher.supervisor import Supervisor
from shortlist_services.listening import Listener
from shortlist_services.plan import METRICS_FOLDER, STAGE_ROLES, ServiceRole, WorkerPlan, address_of
from shortlist_services.telemetry.logs import start_logging

Announce = Callable[[str], None]

HTTP_AT = "HTTP and the console at "
"""What is announced, before the URL."""

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
"""Set before the libraries load, so that they start no threads that `BoundedExecutor` would only keep idle."""


def plan_for(role: ServiceRole, settings: Settings, port: int | None = None) -> WorkerPlan:
    """Return a plan, or raise if a port is taken. A lone service waits for the database, so any may start first."""
    if port is None:
        port = int(address_of(role, settings).rpartition(":")[2]) if role in STAGE_ROLES else settings.serving.port
    listener = Listener.at(settings.serving.host, port)
    listener.check_free()
    if metrics := _metrics_listener(settings):
        metrics.check_free("--metrics-port")
    http = None
    # The four services may share one set of variables, so the other three pass over this setting.
    if settings.serving.http_port is not None and role not in STAGE_ROLES:
        http = replace(listener, port=settings.serving.http_port)
        http.check_free("--http-port")
        if port and http.port == port:
            raise InvalidInputError(f"gRPC and HTTP cannot share port {port}", "choose another with --http-port.")
    return WorkerPlan(role, settings, listener, waits_for_database=role != "all", http=http)


def serve(plan: WorkerPlan, announce: Announce, split: bool = False) -> None:
    """Serve until SIGTERM or SIGINT, then drain. With `split`, a plan for `all` runs as four services."""
    os.environ.update(_ONE_THREAD)
    raise_open_file_limit()
    single_process = not split and plan.settings.serving.workers == 1
    start_logging(plan.service if single_process else "supervisor", plan.settings.serving)
    with stop_on(signal.SIGTERM, signal.SIGINT) as stop, ExitStack() as stack:
        if single_process:
            _serve_here(plan, announce, stop, stack)
        else:
            _serve_in_children(plan, split, announce, stop, stack)


def _serve_here(plan: WorkerPlan, announce: Announce, stop: threading.Event, stack: ExitStack) -> None:
    worker = stack.enter_context(start_worker(plan, stop))
    if worker.telemetry.metrics and (listener := _metrics_listener(plan.settings)):
        from shortlist_services.telemetry.metrics import serve_metrics

        announce(f"Metrics at {stack.enter_context(serve_metrics(worker.telemetry.metrics.registry, listener))}")
    if worker.http_url:
        announce(HTTP_AT + worker.http_url)
    announce(f"Listening on {worker.address}")
    stop.wait()


def _serve_in_children(
    plan: WorkerPlan, split: bool, announce: Announce, stop: threading.Event, stack: ExitStack
) -> None:
    plan = replace(plan, listener=stack.enter_context(plan.listener.held()))
    if plan.http:
        plan = replace(plan, http=stack.enter_context(plan.http.held()))
    groups = _as_four_services(plan, stack) if split else [[plan]]
    supervisor = Supervisor(_publish_worker_metrics(plan.settings, announce, stack), stop)
    stack.callback(supervisor.close)
    for group in groups:
        supervisor.start(group * plan.settings.serving.workers)
        if stop.is_set():
            return
    if plan.http_url:
        announce(HTTP_AT + plan.http_url)
    announce(f"Listening on {plan.listener.address}")
    supervisor.supervise()


def _as_four_services(plan: WorkerPlan, stack: ExitStack) -> list[list[WorkerPlan]]:
    """Return the plans in the order of starting: the stages, then the gateway.

    Their secret keeps other users of the machine from going round the API keys.
    """
    listeners = {role: stack.enter_context(Listener("127.0.0.1", 0).held()) for role in STAGE_ROLES}
    addresses = {f"{role}_address": listener.address for role, listener in listeners.items()}
    secret = plan.settings.serving.secret or SecretStr(secrets.token_hex())
    settings = plan.settings.changed("serving", secret=secret, **addresses)
    stages = [WorkerPlan(role, settings, listener) for role, listener in listeners.items()]
    return [stages, [WorkerPlan("gateway", settings, plan.listener, http=plan.http)]]


def _publish_worker_metrics(settings: Settings, announce: Announce, stack: ExitStack) -> dict[str, str]:
    """Gather the children's metrics, if they are on, and return the variables that the children then need."""
    if not settings.serving.keeps_metrics:
        return {}
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="shortlist-metrics-"))
    if listener := _metrics_listener(settings):
        from shortlist_services.telemetry.metrics import multiprocess_registry, serve_metrics

        announce(f"Metrics at {stack.enter_context(serve_metrics(multiprocess_registry(Path(folder)), listener))}")
    return {METRICS_FOLDER: folder}


def _metrics_listener(settings: Settings) -> Listener | None:
    serving = settings.serving
    return None if serving.metrics_port is None else Listener.at(serving.metrics_host, serving.metrics_port)
