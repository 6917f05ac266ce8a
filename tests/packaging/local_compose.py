"""The containers of docker-compose.yml as local processes, with loopback in place of every host."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import yaml

ROOT = Path(__file__).parents[2]
COMPOSE_FILE = ROOT / "docker-compose.yml"
SERVICES = ("gateway", "candidates", "features", "ranking")
PATIENCE = 600
"""Seconds, for a command that may have to compile the kernels on a busy machine."""

_VARIABLE = re.compile(r"\$\{(\w+):([?-])([^}]*)\}")


def read_services(variables: dict[str, str]) -> dict[str, dict]:
    """The file's services, with `${NAME:-default}` and `${NAME:?complaint}` filled in."""

    def fill(match: re.Match) -> str:
        name, kind, default = match.groups()
        return variables[name] if kind == "?" else variables.get(name, default)

    return yaml.safe_load(_VARIABLE.sub(fill, COMPOSE_FILE.read_text()))["services"]


class LocalCompose:
    """`database_url` is an empty database that stands in for the one of the `postgres` container."""

    def __init__(self, folder: Path, database_url: str) -> None:
        self._folder = folder
        self._database = urlsplit(database_url)
        self._services = read_services(
            {"DATABASE_PASSWORD": self._database.password, "SERVICE_SECRET": secrets.token_hex()}
        )
        self._ports = dict(zip([*SERVICES, "http"], _free_ports(len(SERVICES) + 1), strict=True))
        self.processes: dict[str, subprocess.Popen] = {}
        for name in ("home", "cache"):
            (folder / name).mkdir()

    def address(self, service: str) -> str:
        return f"127.0.0.1:{self._ports[service]}"

    def up(self, service: str) -> None:
        command = ["shortlist", *self._services[service]["command"]]
        with (self._folder / f"{service}.log").open("a") as log:
            self.processes[service] = subprocess.Popen(**self._inside(service, command), stdout=log, stderr=log)

    def run(self, service: str, *arguments: str) -> str:
        """As `docker compose run` does. Gives what the command printed."""
        command = self._inside(service, ["shortlist", *arguments])
        done = subprocess.run(**command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def is_healthy(self, service: str) -> bool:
        _, *command = self._services[service]["healthcheck"]["test"]
        return subprocess.run(**self._inside(service, command), capture_output=True, timeout=PATIENCE).returncode == 0

    def logs(self) -> str:
        return "\n".join(f"{path.name}:\n{path.read_text()}" for path in sorted(self._folder.glob("*.log")))

    def down(self) -> None:
        for process in self.processes.values():
            process.terminate()
        try:
            for process in self.processes.values():
                process.wait(60)
        finally:
            for process in self.processes.values():
                process.kill()

    def _inside(self, service: str, command: list[str]) -> dict:
        written = self._services[service]["environment"]
        environment = os.environ | {name: self._local(value) for name, value in written.items()}
        # The image sets the home. The gateway's port is a default, which may be taken on this machine.
        environment |= {"SHORTLIST_HOME": self._folder / "home", "SHORTLIST_SERVING__PORT": str(self._ports["gateway"])}
        program = shutil.which(command[0], path=sysconfig.get_path("scripts"))
        return {"args": [program, *map(self._local, command[1:])], "env": environment, "cwd": self._folder}

    def _local(self, text: str) -> str:
        database = self._services["postgres"]["environment"]["POSTGRES_DB"]
        text = text.replace(f"@postgres:5432/{database}", f"@127.0.0.1:{self._database.port}{self._database.path}")
        text = re.sub(rf"^({'|'.join(SERVICES)}):\d+$", lambda match: self.address(match[1]), text)
        text = re.sub("^8080$", str(self._ports["http"]), text)
        return text.replace("0.0.0.0", "127.0.0.1").replace("/var/cache/shortlist", str(self._folder / "cache"))


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
