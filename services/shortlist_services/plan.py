"""What one worker is to do."""

from dataclasses import dataclass
from typing import Literal

from shortlist.settings import Settings
from shortlist_services.listening import Listener

ServiceRole = Literal["all", "gateway", "candidates", "features", "ranking"]
"""`all` is the gateway with the three stages inside it."""

STAGE_ROLES: tuple[ServiceRole, ...] = ("candidates", "features", "ranking")

METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that tells supervised workers where they all keep their metrics."""


@dataclass(frozen=True, slots=True)
class WorkerPlan:
    role: ServiceRole
    settings: Settings
    listener: Listener
    waits_for_database: bool = False
    """Whether to wait for a database that is away, rather than fail."""
    http: Listener | None = None
    """Where a gateway also serves HTTP and the console."""

    @property
    def public(self) -> bool:
        return self.role not in STAGE_ROLES

    @property
    def service(self) -> str:
        """The name in logs, metrics and traces."""
        return "gateway" if self.public else self.role

    @property
    def http_url(self) -> str | None:
        scheme = "https" if self.settings.serving.tls.certificate else "http"
        return f"{scheme}://{self.http.address}" if self.http else None


def address_of(role: ServiceRole, settings: Settings) -> str:
    """Return where the gateway looks for one of the `STAGE_ROLES`."""
    return str(getattr(settings.serving, f"{role}_address"))


READINESS = "shortlist.Readiness"
"""The name under which health says whether to send calls here. With every item hidden, upserts must still come."""


def health_name(role: ServiceRole) -> str:
    """Return the name under which a gateway's health service reports one of the `STAGE_ROLES`."""
    return f"shortlist.internal.v1.{role.title()}"
