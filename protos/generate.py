"""Generate the Python stubs of the protos. With --check, change nothing and fail if the committed ones are stale."""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PROTOS = Path(__file__).resolve().parent
LIBRARY = PROTOS.parent / "shared"
STUBS = "shortlist/**/*_pb2*.py*"


def stubs_in(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(STUBS) if path.suffix != ".pyc"}


def generate() -> dict[Path, bytes]:
    """Return fresh stubs by path.

    The messages' types come from protoc, whose constructors admit a datetime and a dict, as the runtime does.
    """
    sources = sorted(PROTOS.rglob("*.proto"))
    services = [source for source in sources if "\nservice " in source.read_text()]
    plugin = Path(sysconfig.get_path("scripts"), "protoc-gen-mypy_grpc")
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={PROTOS}"]
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*protoc, f"--python_out={out}", f"--pyi_out={out}", *sources], check=True)
        grpc_outputs = [f"--plugin={plugin}", f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}"]
        subprocess.run([*protoc, *grpc_outputs, *services], check=True)
        return stubs_in(Path(out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    fresh, committed = generate(), stubs_in(LIBRARY)
    stale = sorted(path for path in {*fresh, *committed} if fresh.get(path) != committed.get(path))
    if check and stale:
        sys.exit(f"Stale stubs ({', '.join(map(str, stale))}): run `python protos/generate.py`.")
    for path in stale:
        if path in fresh:
            (LIBRARY / path).write_bytes(fresh[path])
        else:
            (LIBRARY / path).unlink()


if __name__ == "__main__":
    main()
