"""The secret of four services that run on one machine and were given none."""

import fcntl
import os
import secrets
from pathlib import Path

from pydantic import SecretStr

from shortlist.errors import InvalidInputError
from shortlist.settings import Settings

SECRET_FILE = "services.secret"


def shared_secret(settings: Settings, exposed: bool) -> SecretStr:
    """Return `serving.secret`, or else the one in the home folder, which the first service to start makes.

    Loopback is open to every user and program of the machine, so without a secret they could go round the API keys.
    """
    if settings.serving.secret:
        return settings.serving.secret
    hint = "set SHORTLIST_SERVING__SECRET for all four services to one value, such as from `openssl rand -hex 32`"
    if exposed:
        raise InvalidInputError("An internal service listens off loopback only with a shared secret", f"{hint}.")
    path = settings.home / SECRET_FILE
    try:
        settings.make_home()
        return SecretStr(_read(path) or _make(path))
    except OSError as error:
        raise InvalidInputError(f"Cannot keep the services' secret in {path} ({error.strerror})", f"{hint}.") from None


def _read(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        return file.read().strip()


def _make(path: Path) -> str:
    """Write a secret and return it. Of services that start together, the first writes it and the rest read it."""
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        secret = file.read().strip()
        if not secret:
            secret = secrets.token_hex()
            file.write(secret)
        return secret
