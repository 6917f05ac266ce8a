"""A throwaway PostgreSQL cluster on loopback, for tests, drills and benchmarks."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

import psycopg

_ROLE = "shortlist"
_UNPRIVILEGED_USER = "nobody"  # PostgreSQL refuses to run as root.


def find_programs() -> Path | None:
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(installed, key=lambda path: float(path.parts[-3]), default=None)
    return newest.parent if newest else None


class PostgresCluster:
    """As a context manager, it starts, and afterwards stops and removes its files.

    Without `durable` it does not sync to disk: that survives a killed server, but flatters a benchmark.
    """

    def __init__(self, durable: bool = False) -> None:
        programs = find_programs()
        if programs is None:
            raise FileNotFoundError("PostgreSQL's initdb is neither on the PATH nor in /usr/lib/postgresql/*/bin.")
        self._programs = programs
        self._durable = durable
        self._password = secrets.token_hex(12)
        self._owner = pwd.getpwnam(_UNPRIVILEGED_USER) if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="shortlist-postgres-"))
        self.port = _free_port()
        self._initialise()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """Return when the server accepts connections."""
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c max_connections=200"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"{options} -c fsync={self._durable}")

    def stop(self, mode: str = "fast") -> None:
        """The mode `immediate` is a crash: the next start has to recover."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-w", "-m", mode)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://{_ROLE}:{self._password}@127.0.0.1:{self.port}/{database}"

    def create_database(self) -> str:
        """The URL of a new, empty database."""
        name = f"store_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url: str) -> None:
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement: str) -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def _initialise(self) -> None:
        if self._owner:
            os.chown(self.folder, self._owner.pw_uid, self._owner.pw_gid)
        password = self.folder / "password"
        password.write_text(self._password)
        password.chmod(0o644)
        access = ["--username", _ROLE, "--pwfile", password.name, "--auth", "scram-sha-256"]
        self._run("initdb", *access, "--encoding", "UTF8", "--no-locale", "--no-sync")

    def _run(self, program: str, *arguments: str) -> None:
        command = [self._programs / program, "-D", self.folder / "data", *arguments]
        if owner := self._owner:
            # Given `user`, subprocess makes a full fork, which gRPC's threads in this process can crash.
            command = ["setpriv", f"--reuid={owner.pw_uid}", f"--regid={owner.pw_gid}", "--clear-groups", *command]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if result.returncode:
            log = self.folder / "log"
            raise RuntimeError(f"{program} failed: {result.stderr}{log.read_text() if log.exists() else ''}")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
