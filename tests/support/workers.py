"""A real Dask scheduler and one-thread workers, as processes on loopback."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from typing import Self

from distributed import Client

from tests.support.seaweed import free_ports
from tests.support.servers import PATIENCE_SECONDS

_ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskProcesses:
    """`variables` are the workers' own."""

    def __init__(self, **variables: str) -> None:
        self._port = free_ports(1)[0]
        self.address = f"tcp://127.0.0.1:{self._port}"
        self.workers: list[subprocess.Popen] = []
        self._environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **variables}

    def __enter__(self) -> Self:
        with ExitStack() as self._parts:
            self._folder = self._parts.enter_context(tempfile.TemporaryDirectory(prefix="shortlist-dask-"))
            self.scheduler = self._start("scheduler", "--port", str(self._port))
            self.client = Client(self.address, timeout=PATIENCE_SECONDS, set_as_default=False)
            self._parts.callback(self.client.close)
            parts = self._parts.pop_all()
        self._parts = parts
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def grow_to(self, count: int) -> None:
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = self.address, "--nthreads", "1", "--no-nanny", "--local-directory", self._folder
        self.workers += [self._start("worker", *options) for _ in range(count - len(self.workers))]
        self.client.wait_for_workers(count, PATIENCE_SECONDS)

    def tasks_done(self) -> dict[str, int]:
        """By each worker, since it started."""
        return self.client.run(lambda dask_worker: dask_worker.state.executed_count)

    def _start(self, *arguments: str) -> subprocess.Popen:
        command = [sys.executable, "-m", "dask", *arguments, *_ON_LOOPBACK]
        process = subprocess.Popen(command, env=self._environment, cwd=self._folder, stderr=subprocess.DEVNULL)
        self._parts.callback(process.wait)
        self._parts.callback(process.kill)
        return process
