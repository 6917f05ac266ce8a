"""Real servers on loopback: as workers in this process, or as the `shortlist serve` command."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from shortlist.client import Client
from shortlist.errors import ShortlistError
from shortlist.settings import Settings
from shortlist.settings.serving import TlsSettings
from shortlist_services.launcher.worker import Worker
from shortlist_services.listening import Listener
from shortlist_services.plan import STAGE_ROLES, ServiceRole, WorkerPlan
from tests.support.http import HttpClient

PATIENCE_SECONDS = 90
"""How long a test waits for anything. It only keeps a failure from hanging: a first start compiles kernels."""

_Result = TypeVar("_Result")


def eventually(attempt: Callable[[], _Result], seconds: float = PATIENCE_SECONDS / 3, pause: float = 0.02) -> _Result:
    """Repeat until the result is true and no `ShortlistError` is raised."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ShortlistError):
            if result := attempt():
                return result
        time.sleep(pause)
    result = attempt()
    assert result, f"Still not so after {seconds:g} s."
    return result


class Deployment:
    """The API on a free port, from one worker or from four. With `http`, `client` calls over that."""

    def __init__(self, settings: Settings, split: bool = False, http: bool = False, **serving: Any) -> None:
        settings.make_home()
        serving |= {"http_port": 0} if http else {}
        # On a busy machine a stage may be slow without being hung.
        self.settings = settings.changed("serving", **{"stage_timeout_seconds": 30.0, **serving})
        self.workers: dict[ServiceRole, Worker] = {}
        self._ports: dict[ServiceRole, int] = {}
        for role in STAGE_ROLES if split else ():
            self.settings = self.settings.changed("serving", **{f"{role}_address": self.start(role).address})
        self.gateway = self.start("gateway" if split else "all")
        self.address = self.gateway.address
        self.url = self.gateway.http_url
        self.client = self.client_with(None)

    def client_with(self, api_key: str | None) -> Client:
        if self.url:
            return HttpClient(self.url, api_key=api_key, timeout=PATIENCE_SECONDS)
        return Client(self.address, api_key=api_key, timeout=PATIENCE_SECONDS)

    def start(self, role: ServiceRole) -> Worker:
        """A service that was stopped comes back on its old port."""
        listener, port = Listener("127.0.0.1", self._ports.get(role, 0)), self.settings.serving.http_port
        http = None if port is None or role in STAGE_ROLES else Listener("127.0.0.1", port)
        worker = self.workers[role] = Worker(WorkerPlan(role, self.settings, listener, http=http))
        self._ports[role] = int(worker.address.rpartition(":")[2])
        return worker

    def stop(self, role: ServiceRole) -> None:
        self.workers.pop(role).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        for role in reversed(list(self.workers)):
            self.stop(role)


def environment_of(settings: Settings, **variables: str) -> dict[str, str]:
    """What leads a command to the same store."""
    url = settings.database_url.get_secret_value() if settings.database_url else ""
    return {**os.environ, "SHORTLIST_HOME": str(settings.home), "SHORTLIST_DATABASE_URL": url, **variables}


def run_command(settings: Settings, *arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "shortlist_cli", *map(str, arguments)]
    environment = environment_of(settings, **variables)
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


class ServeCommand:
    """`shortlist serve` in a process group of its own, which ends with the block."""

    def __init__(self, settings: Settings, *arguments: object, **variables: str) -> None:
        settings.make_home()
        descriptor, name = tempfile.mkstemp(prefix="shortlist-serve-")
        self._output = Path(name)
        with os.fdopen(descriptor, "w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "shortlist_cli", "serve", *map(str, arguments)],
                env=environment_of(settings, **variables),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        return self._output.read_text()

    @property
    def address(self) -> str:
        """Waits until it listens."""
        return self.wait_for(r"Listening on (\S+)\n")

    def wait_for(self, pattern: str) -> str:
        """The first group of the pattern, once the output has it."""
        eventually(lambda: re.search(pattern, self.output) or self.process.poll() is not None, PATIENCE_SECONDS)
        found = re.search(pattern, self.output)
        assert found, self.output
        return found[1]

    def worker_pids(self, role: str = r"\w+") -> list[int]:
        """Every worker that was ever started, oldest first."""
        return [int(pid) for pid in re.findall(rf'"role": "{role}", "worker_pid": (\d+)', self.output)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(PATIENCE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._output.unlink()


def self_signed(folder: Path, name: str = "shortlist.test") -> TlsSettings:
    """A certificate for this name and for 127.0.0.1."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name}".split()
    names = ["-addext", f"subjectAltName=DNS:{name},IP:127.0.0.1"]
    subprocess.run(["openssl", *request, *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return TlsSettings(certificate=certificate, key=key)
