"""A throwaway S3 server on loopback: SeaweedFS, with one pair of keys and one bucket."""

import json
import secrets
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from s3fs import S3FileSystem

from tests.support.servers import PATIENCE_SECONDS, eventually

BUCKET = "shop"


class Seaweed:
    def __init__(self) -> None:
        self.access_key, self.secret_key = secrets.token_hex(10), secrets.token_hex(20)
        names = [f"{part}.{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("port", "port.grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"
        self._parts = ExitStack()

    @property
    def variables(self) -> dict[str, str]:
        """What leads Shortlist here, and keeps its AWS client from asking any other host for keys."""
        return {
            "SHORTLIST_S3__ENDPOINT": self.endpoint,
            "SHORTLIST_S3__ACCESS_KEY": self.access_key,
            "SHORTLIST_S3__SECRET_KEY": self.secret_key,
            "SHORTLIST_S3__REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            folder = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="shortlist-s3-")))
            keys = {"accessKey": self.access_key, "secretKey": self.secret_key}
            identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
            (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
            options = {
                **self._ports,
                "ip": "127.0.0.1",
                "dir": folder,
                "master.telemetry": "false",
                "master.peers": "none",
                "master.volumeSizeLimitMB": 64,
                "volume.max": 32,
                "volume.minFreeSpace": "10MiB",
                "filer.localSocket": folder / "filer.sock",
                "s3": "true",
                "s3.config": folder / "keys.json",
                "s3.localSocket": folder / "s3.sock",
                "s3.port.iceberg": 0,
            }
            command = ["weed", f"-logdir={folder}", "server", *(f"-{name}={value}" for name, value in options.items())]
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            parts.callback(process.wait)
            parts.callback(process.kill)
            eventually(lambda: process.poll() is not None or is_open(self._ports["s3.port"]), PATIENCE_SECONDS)
            assert process.poll() is None, f"{' '.join(command)} ended."
            self.files = S3FileSystem(
                endpoint_url=self.endpoint,
                key=self.access_key,
                secret=self.secret_key,
                client_kwargs={"region_name": "us-east-1"},
                use_listings_cache=False,
            )
            self.files.call_s3("create_bucket", Bucket=BUCKET)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
