"""Settings of the four services."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from shortlist.settings.section import Section

MIN_SECRET_LENGTH = 16
"""Long enough that it cannot be guessed over a network."""

Port = Annotated[int, Field(ge=0, le=65_535)]
Address = Annotated[str, Field(pattern=r"^\S+:\d{1,5}$")]


class TlsSettings(Section):
    """PEM files. A listener needs the first two; a caller uses the last two."""

    certificate: Path | None = None
    """The listener's certificate chain."""
    key: Path | None = None
    """The certificate's private key."""
    ca: Path | None = None
    """The authority that callers trust. Default: `certificate` itself, which suits a self-signed one."""
    name: str | None = None
    """The name that callers expect in the certificate. Default: the host that they call."""

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("a certificate and its key go together: set both.")
        return self


class ServingSettings(Section):
    """The `[serving]` table."""

    host: str = "127.0.0.1"
    """Where to listen. Off loopback the gateway needs an API key, and the other services need `secret`."""
    port: Port = 50051
    """The gateway's port; 0 picks a free one. Each other service listens on the port of its address."""
    http_port: Port | None = None
    """The gateway also serves the API as JSON, and the console, on this port. Default: it serves only gRPC."""
    http_hosts: tuple[str, ...] = ()
    """Names, besides `localhost` and addresses, by which the HTTP port may be called while it needs no key."""
    workers: int = Field(1, ge=1, le=256)
    """Processes for each service. One can use about one core."""
    candidates_address: Address = "127.0.0.1:50052"
    """Where `serve gateway` finds the candidate service. A name with several addresses spreads the load."""
    features_address: Address = "127.0.0.1:50053"
    """Where `serve gateway` finds the feature service."""
    ranking_address: Address = "127.0.0.1:50054"
    """Where `serve gateway` finds the ranking service."""

    insecure: bool = False
    """Let the gateway listen off loopback although no API key has been made."""
    secret: SecretStr | None = None
    """Shared by the four services. The internal ones refuse calls without it. Default: one kept in the home folder."""
    tls: TlsSettings = TlsSettings()
    """Between apps and the gateway."""
    internal_tls: TlsSettings = TlsSettings()
    """Between the gateway and the other services."""

    read_threads: int = Field(4, ge=1)
    """Reads that a worker runs at once."""
    write_threads: int = Field(4, ge=1)
    """Writes that a worker runs at once. They have their own threads, so a locked database holds up no read."""
    queue: int = Field(128, ge=0)
    """Reads, and also writes, that may wait in a worker. Further ones get `RESOURCE_EXHAUSTED`."""
    stage_timeout_seconds: float = Field(1.0, gt=0)
    """How long the gateway waits for another service before it takes it for hung."""
    drain_seconds: float = Field(8.0, ge=0)
    """How long calls in progress may go on after SIGTERM."""

    metrics_port: Port | None = None
    """Serve Prometheus metrics on this port. Default: they are not served."""
    metrics_host: str = "127.0.0.1"
    """Where to serve the metrics. They need no key."""
    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal, and JSON elsewhere."""
    log_requests: bool = False
    """Log a line for every call, and not only for faults."""
    traces_endpoint: str | None = None
    """An OTLP/gRPC collector, such as `http://localhost:4317`. Needs the `traces` extra."""

    @property
    def keeps_metrics(self) -> bool:
        """The console plots them too."""
        return self.metrics_port is not None or self.http_port is not None

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is None:
            return None
        text = secret.get_secret_value()
        if len(text) < MIN_SECRET_LENGTH or not all("!" <= character <= "~" for character in text):
            raise ValueError(
                f"it needs {MIN_SECRET_LENGTH} or more ASCII characters and no space: "
                "make one with `openssl rand -hex 32`."
            )
        return secret
