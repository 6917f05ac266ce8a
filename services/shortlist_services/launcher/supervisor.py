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
        self.born = time.monotonic()
        self.ready = False
        self.complaint: str | None = None
        # Settings hold secrets, so they go by a pipe. The role is on the command line only for `ps` to show.
        self.pipe, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-P", "-m", "shortlist_services", plan.role, str(theirs.fileno())]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env={**os.environ, **environment}
            )
        with suppress(ConnectionError):
            self.pipe.send(plan)

    def listen(self) -> None:
        """A child says None when it is ready, or else why it cannot start. Its pipe closes when it dies."""
        try:
            self.complaint = self.pipe.recv()
            self.ready = self.complaint is None
        except (EOFError, ConnectionError):
            self.pipe.close()
            self.process.wait()

    @property
    def dead(self) -> bool:
        return self.pipe.closed

    @property
    def cause(self) -> str:
        return self.complaint or f"The {self.plan.service} worker ended with code {self.process.returncode}."


class Supervisor:
    def __init__(self, environment: Mapping[str, str], stop: threading.Event) -> None:
        self._environment = environment
        self._stop = stop
        self._children: list[_Child] = []

    def start(self, plans: Sequence[WorkerPlan]) -> None:
        """Return when all are ready, or on a stop. One that gives up is an error; one that is killed is replaced."""
        for plan in plans:
            self._children.append(self._spawn(plan))
        while not self._stop.is_set() and not all(child.ready for child in self._children):
            self._listen()
            for child in self._children:
                if child.dead and not child.ready and child.process.returncode > 0:
                    raise ShortlistError(child.cause)
            self._replace_the_dead()

    def watch(self) -> None:
        """Keep every worker alive until the stop."""
        while not self._stop.is_set():
            self._replace_the_dead()
            self._listen()

    def close(self) -> None:
        """Gateways drain first, because their calls in progress need the other services."""
        for public in (True, False):
            children = [child for child in self._children if child.plan.public == public]
            for child in children:
                child.process.terminate()
            stopped = time.monotonic()
            for child in children:
                patience = stopped + child.plan.settings.serving.drain_seconds + EXIT_SECONDS - time.monotonic()
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(patience)
                child.process.kill()
                child.process.wait()
                child.pipe.close()

    def _listen(self) -> None:
        stirred = wait([child.pipe for child in self._children if not child.dead], POLL_SECONDS)
        for child in self._children:
            if child.pipe in stirred:
                child.listen()

    def _replace_the_dead(self) -> None:
        for place, child in enumerate(self._children):
            if child.dead and time.monotonic() - child.born > MIN_LIFE_SECONDS:
                log.warning("Replacing a worker of %s: %s", child.plan.service, child.cause)
                self._children[place] = self._spawn(replace(child.plan, patient=True))

    def _spawn(self, plan: WorkerPlan) -> _Child:
        child = _Child(plan, self._environment)
        log.info("Started a worker.", extra={"fields": {"role": plan.role, "worker_pid": child.process.pid}})
        return child
