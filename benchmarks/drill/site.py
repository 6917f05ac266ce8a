"""What the drill harms: a shop's four services, and its trainer."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import grpc
from pydantic import SecretStr

from shortlist.client import Client
from shortlist.rpc.channels import open_channel
from shortlist.settings import SETTINGS_FILE, Settings, load_settings
from shortlist.store import Store
from shortlist_services.plan import STAGE_ROLES, health_name
from shortlist_services.runtime.upstream import is_serving
from shortlist_trainer.training import train
from tests.services import shop
from tests.support.servers import ServeCommand, environment_of

CALL_SECONDS = 20.0
"""Longer than any fault lasts, so that a call which fails was failed by the server."""


def trained_shop(home: Path, url: str | None) -> Settings:
    """Return a home with two versions, so that there is one to switch to from the start."""
    (home / SETTINGS_FILE).write_text(shop.QUICK_TRAINING)
    settings = load_settings(home).model_copy(update={"database_url": url and SecretStr(url)})
    with Store.open(settings) as store:
        shop.stock(store)
        for _ in range(2):
            train(store, settings, force=True)
    return settings


class Trainer:
    """`train --every`, which has no supervisor of its own: the drill restarts it, as a container engine would."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._output = settings.home / "trainer.log"
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "shortlist_cli", "train", "--every", "4s", "--force"]
        with self._output.open("w") as output:
            self._process = subprocess.Popen(command, env=environment_of(self._settings), stdout=output, stderr=output)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def is_training(self) -> bool:
        """Return whether it has taken the training lock since it started."""
        return "Reading the store" in self._output.read_text()


class Site:
    """`serve --split`, whose supervisor replaces a killed service. Everything ends when the stack closes."""

    def __init__(self, settings: Settings, stage_timeout_seconds: float, stack: ExitStack) -> None:
        self.store = stack.enter_context(Store.open(settings))
        timeout = {"SHORTLIST_SERVING__STAGE_TIMEOUT_SECONDS": str(stage_timeout_seconds)}
        self.services = stack.enter_context(ServeCommand(settings, "--split", "--port", 0, **timeout))
        address = self.services.address
        self.client = stack.enter_context(Client(address, timeout=CALL_SECONDS, write_timeout=CALL_SECONDS))
        self._channel = stack.enter_context(open_channel(address))
        self.trainer = Trainer(settings)
        stack.callback(self.trainer.kill)

    def pid_of(self, role: str) -> int:
        return self.services.worker_pids(role)[-1]

    def has_replaced(self, role: str, pid: int) -> bool:
        """Return whether a new process serves the role. Until then, the gateway reports on the old one."""
        successor = self.pid_of(role)
        return successor != pid and bool(re.search(rf'"Serving on .*"pid": {successor}\b', self.services.output))

    def is_whole(self) -> bool:
        """Return whether every service is healthy, a list comes in full, and a write is taken."""
        try:
            healthy = all(
                is_serving(self._channel, name, CALL_SECONDS) for name in ["", *map(health_name, STAGE_ROLES)]
            )
        except grpc.RpcError:
            return False
        if not healthy or self.client.recommend("books-fan-0").degraded:
            return False
        self.client.record_events(shop.buying("passer-by", ["toys-0"]))
        return True

    def served_version(self) -> int:
        return int(self.client.recommend("books-fan-0").model_version)
