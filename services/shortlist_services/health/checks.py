"""What `shortlist status` looks at."""

from collections.abc import Iterator
from dataclasses import dataclass

import grpc

from shortlist.bundle.checks import checked_bundle, held_back, read_manifest
from shortlist.bundle.manifest import Manifest
from shortlist.data.catalogue import Catalogue
from shortlist.data.records import ModelRecord, Registry
from shortlist.data.times import to_datetime, wall_clock
from shortlist.errors import ShortlistError
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.store.writability import is_disk_full, is_read_only
from shortlist_services.listening import Listener
from shortlist_services.plan import READINESS, STAGE_ROLES, health_name
from shortlist_services.runtime.upstream import channel_to, is_serving

ANSWER_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class HealthCheck:
    part: str
    finding: str
    cure: str = ""
    """What to do about the finding. Empty when all is well."""

    @property
    def ok(self) -> bool:
        return not self.cure


def check_store(settings: Settings) -> Iterator[HealthCheck]:
    """Check the store, the API keys and the models. The disk, the catalogue and the gate appear only if wrong."""
    if settings.database_url is None and not settings.home.is_dir():
        yield HealthCheck(
            "store", f"There is none in {settings.home}.", "Give --home, or begin with `shortlist import`."
        )
        return
    if is_disk_full(settings.home):
        failing = "no new model can be stored" if settings.database_url else "writes and training fail"
        yield HealthCheck("disk", f"The one that holds {settings.home} is full, so {failing}.", "Free some room on it.")
    try:
        with Store.open(settings, create=False) as store:
            yield _contents(store)
            yield from _catalogue(store)
            yield _keys(store)
            registry = store.models.registry()
            yield _model(settings, registry)
            yield from _other_versions(settings, registry)
    except ShortlistError as error:
        yield HealthCheck("store", "It cannot be read.", str(error))


def check_services(settings: Settings, address: str | None = None) -> Iterator[HealthCheck]:
    """Check the gateway, and the other services as the gateway finds them."""
    address = address or _own_gateway(settings)
    with channel_to(address, settings.serving.tls) as channel:
        try:
            serving = is_serving(channel, READINESS, ANSWER_SECONDS)
        except grpc.RpcError:
            cure = "Start it with `shortlist serve`, or give its --address and check the [serving.tls] settings."
            yield HealthCheck("gateway", f"Nothing answers at {address}.", cure)
            return
        if serving:
            yield HealthCheck("gateway", f"Serving at {address}.")
        else:
            yield HealthCheck(
                "gateway",
                f"Not serving at {address}.",
                "Check that it reaches the database, that its disk has room, and that a model loads: see its log.",
            )
        yield from _stages(channel)


def _contents(store: Store) -> HealthCheck:
    head, name = store.head(), store.database.name
    if is_read_only(store.database):
        cure = "Check that its disk has room, and that the URL leads to the primary and not to a standby."
        return HealthCheck("store", f"{name} is read-only, so every write fails.", cure)
    if not head.events_revision:
        return HealthCheck("store", f"{name} holds no events.", "Add some with `shortlist import` or RecordEvents.")
    return HealthCheck("store", f"{name} holds {store.user_count():,} users, at revision {head.revision:,}.")


def _catalogue(store: Store) -> Iterator[HealthCheck]:
    """Yield a finding if no item may be recommended. It reads only as far as the first that may."""
    curated, count = store.head().curated, 0
    for rows in store.items():
        if Catalogue().updated([rows], {}, curated).allowed(wall_clock()).any():
            return
        count += len(rows.keys)
    if count:
        finding = f"Each of the {count:,} is hidden, dropped, outside its dates or unlisted, so every list is empty."
        yield HealthCheck("items", finding, "Import an item file, or send UpsertItems with `hidden` false.")


def _keys(store: Store) -> HealthCheck:
    scopes = store.keys.scopes()
    if scopes is None:
        return HealthCheck("keys", "None has been made, so calls need none.")
    if not scopes:
        return HealthCheck(
            "keys", "All are revoked, so every call is refused.", "Make one with `shortlist keys create`."
        )
    return HealthCheck("keys", f"{len(scopes)} valid, and every call but health needs one.")


def _model(settings: Settings, registry: Registry) -> HealthCheck:
    record = next((model for model in registry.models if model.version == registry.active), None)
    if record is None:
        return HealthCheck("model", "None is active, so there are no lists.", "Run `shortlist train`.")
    if fault := _fault(settings, record):
        return HealthCheck("model", f"Version {record.version} cannot be loaded.", fault)
    manifest = read_manifest(record)
    pinned = ", pinned until `shortlist models unpin`" if registry.pinned else ""
    trained = f"trained {to_datetime(record.created_at):%F %R} UTC on {manifest.events:,} events"
    return HealthCheck("model", f"Version {record.version}{pinned}, {trained}. {_quality(manifest)}")


def _other_versions(settings: Settings, registry: Registry) -> Iterator[HealthCheck]:
    if held := held_back(registry):
        cure = f"Mend the cause and train again, or overrule the gate with `shortlist models activate {held.version}`."
        yield HealthCheck("gate", f"Version {held.version} was held back: {held.objection}.", cure)
    tested = set(registry.tested(wall_clock())) - {registry.active}
    for record in registry.models:
        if record.version in tested and (fault := _fault(settings, record)):
            yield HealthCheck(
                "experiment", f"Version {record.version} cannot be loaded, so its arm gets another.", fault
            )


def _fault(settings: Settings, record: ModelRecord) -> str:
    try:
        checked_bundle(settings, record)
    except ShortlistError as error:
        return str(error)
    return ""


def _quality(manifest: Manifest) -> str:
    mnap = manifest.ranker.quality.mnap if manifest.ranker.quality else {}
    if manifest.ranker.ordering not in mnap:
        return "There were too few to measure its quality."
    served = mnap[manifest.ranker.ordering]
    return f"MNAP@20 on held-out time is {served:.4f}, against {mnap['trending']:.4f} for trending."


def _own_gateway(settings: Settings) -> str:
    everywhere = {"0.0.0.0": "127.0.0.1", "::": "::1"}
    host = settings.serving.host.strip("[]")
    return Listener(everywhere.get(host, host), settings.serving.port).address


def _stages(channel: grpc.Channel) -> Iterator[HealthCheck]:
    for role in STAGE_ROLES:
        try:
            serving = is_serving(channel, health_name(role), ANSWER_SECONDS)
        except grpc.RpcError as failure:
            if failure.code() == grpc.StatusCode.NOT_FOUND:
                yield HealthCheck(role, "Runs inside the gateway.")
                continue
            serving = False
        cure = f"Check that it runs at serving.{role}_address, with the database, secret and TLS settings of the rest."
        yield HealthCheck(role, "Serving.") if serving else HealthCheck(role, "The gateway cannot use it.", cure)
