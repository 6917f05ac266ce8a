"""The Kubernetes manifests as kustomize builds them, and their pods as local processes."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import yaml

from tests.conftest import skip_unless_strict

FOLDER = Path(__file__).parents[2] / "deploy" / "kubernetes"
STAGES = ("candidates", "features", "ranking")
SERVICES = (*STAGES, "gateway")
HOSTS = ("127.0.0.2", "127.0.0.3")
"""Of the two replicas of each service."""


@cache
def resources() -> list[dict]:
    if not shutil.which("kubectl"):
        skip_unless_strict("kubectl is not installed: get kubernetes-client from conda-forge.")
    built = subprocess.run(["kubectl", "kustomize", FOLDER], capture_output=True, text=True, check=True)
    return list(yaml.safe_load_all(built.stdout))


def of_kind(kind: str) -> dict[str, dict]:
    return {one["metadata"]["name"]: one for one in resources() if one["kind"] == kind}


def pods() -> dict[str, dict]:
    """Each workload's template."""
    jobs = {name: one["spec"]["jobTemplate"] for name, one in of_kind("CronJob").items()}
    return {name: one["spec"]["template"] for name, one in (of_kind("Deployment") | jobs).items()}


def container(name: str) -> dict:
    (only,) = pods()[name]["spec"]["containers"]
    return only


def variables(name: str) -> dict[str, str]:
    """Without those of the Secret."""
    return of_kind("ConfigMap")[container(name)["envFrom"][0]["configMapRef"]["name"]]["data"]


def on_loopback(text: str, host: str, ports: dict[str, int]) -> str:
    """With both replicas' addresses in place of a Service's name, and free ports in place of the usual ones."""
    text = re.sub(r"\b\d{4,5}$", lambda port: str(ports[port[0]]), text).replace("0.0.0.0", host)
    return re.sub(r"^dns:///\w+(:\d+)", lambda name: "ipv4:" + ",".join(one + name[1] for one in HOSTS), text)
