"""Workers as child processes: started afresh (gRPC does not survive a fork), replaced when dead, stopped in order."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Pipe, wait

from shortlist.errors import ShortlistError
from shortlist_services.plan import WorkerPlan
from shortlist_services.telemetry.logs import log

POLL_SECONDS = 0.1
MIN_LIFE_SECONDS = 2.0
"""A worker that dies sooner is replaced only after this long, so that one that cannot start does not take a core."""
EXIT_SECONDS = 1.0
"""What a worker gets beyond the time to drain, before it is killed."""


class _Child:
    def __init__(self, plan: WorkerPlan, environment: Mapping[str, str]) -> None:
        self.plan = plan
        self.started_at = time.monotonic()
        self.ready = False
        self.start_error: str | None = None
        # Settings hold secrets, so they go by a pipe. The role is on the command line only for `ps` to show.
        self.pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", "shortlist_services", plan.role, str(theirs.fileno())]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env={**os.environ, **environment}
            )
        with suppress(ConnectionError):
            self.pipe.send(plan)

    def read_status(self) -> None:
        """Read the child's message: None when it is ready, or why it cannot start. Its pipe closes when it dies."""
        try:
            self.start_error = self.pipe.recv()
            self.ready = self.start_error is None
        except (EOFError, ConnectionError):
            self.pipe.close()
            self.process.wait()

    @property
    def dead(self) -> bool:
        return self.pipe.closed

    @property
    def cause(self) -> str:
        return self.start_error or f"The {self.plan.service} worker ended with code {self.process.returncode}."


class Supervisor:
    def __init__(self, environment: Mapping[str, str], stop: threading.Event) -> None:
        self._environment = environment
        self._stop = stop
        self._children: list[_Child] = []

    def start(self, plans: Sequence[WorkerPlan]) -> None:
        """Start workers, and wait for them or a stop. One that gives up is an error; one killed is replaced."""
        for plan in plans:
            self._children.append(self._spawn(plan))
        while not self._stop.is_set() and not all(child.ready for child in self._children):
            self._poll()
            for child in self._children:
                if child.dead and not child.ready and child.process.returncode > 0:
                    raise ShortlistError(child.cause)
            self._restart_dead()

    def supervise(self) -> None:
        """Keep every worker alive until the stop."""
        while not self._stop.is_set():
            self._restart_dead()
            self._poll()

    def close(self) -> None:
        """Stop every worker. Gateways drain first, because their calls in progress need the other services."""
        for public in (True, False):
            children = [child for child in self._children if child.plan.public == public]
            for child in children:
                child.process.terminate()
            stopped = time.monotonic()
            for child in children:
                timeout = stopped + child.plan.settings.serving.drain_seconds + EXIT_SECONDS - time.monotonic()
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(timeout)
                child.process.kill()
                child.process.wait()
                child.pipe.close()

    def _poll(self) -> None:
        readable = wait([child.pipe for child in self._children if not child.dead], POLL_SECONDS)
        for child in self._children:
            if child.pipe in readable:
                child.read_status()

    def _restart_dead(self) -> None:
        for index, child in enumerate(self._children):
            if child.dead and time.monotonic() - child.started_at > MIN_LIFE_SECONDS:
                log.warning("Replacing a worker of %s: %s", child.plan.service, child.cause)
                self._children[index] = self._spawn(replace(child.plan, waits_for_database=True))

    def _spawn(self, plan: WorkerPlan) -> _Child:
        child = _Child(plan, self._environment)
        log.info("Started a worker.", extra={"fields": {"role": plan.role, "worker_pid": child.process.pid}})
        return child
