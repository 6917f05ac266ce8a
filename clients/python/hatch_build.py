"""A build hook that packs the client's modules from the library's own source files."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CLIENT_FILES = (
    "__init__.py",
    "client.py",
    "errors.py",
    "limits.py",
    "py.typed",
    "rpc/__init__.py",
    "rpc/channels.py",
    "statuses.py",
    "v1/__init__.py",
    "v1/recommender_pb2.py",
    "v1/recommender_pb2.pyi",
    "v1/recommender_pb2_grpc.py",
    "v1/recommender_pb2_grpc.pyi",
)
"""An import contract in the repository's pyproject.toml keeps these from importing any other module of the library."""


class ClientFilesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Add the files from the repository, or from the source archive that is being built into a wheel."""
        project = Path(self.root)
        is_source_archive = (project / "PKG-INFO").exists()
        package = project / "shortlist" if is_source_archive else project.parents[1] / "shared" / "shortlist"
        build_data["force_include"] |= {str(package / name): f"shortlist/{name}" for name in CLIENT_FILES}

        licence = (project if is_source_archive else project.parents[1]) / "LICENSE"
        if self.target_name == "sdist":
            build_data["force_include"][str(licence)] = "LICENSE"
        elif not is_source_archive:  # Hatchling finds a licence that lies beside pyproject.toml by itself.
            build_data["force_include"][str(licence)] = (
                f"shortlist_client-{self.metadata.version}.dist-info/licenses/LICENSE"
            )
