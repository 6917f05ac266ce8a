"""What `shortlist status` looks at."""

from collections.abc import Iterator
from dataclasses import dataclass

import grpc

from shortlist.bundle.manifest import Manifest
from shortlist.bundle.shelf import Shelf
from shortlist.errors import ShortlistError
from shortlist.records import Registry
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.times import to_datetime
from shortlist_services.plan import STAGE_ROLES, health_name
from shortlist_services.runtime.listening import Listener
from shortlist_services.runtime.peer import channel_to, is_serving

ANSWER_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class Check:
    part: str
    finding: str
    cure: str = ""
    """Empty when all is well."""

    @property
    def ok(self) -> bool:
        return not self.cure


def check_store(settings: Settings) -> Iterator[Check]:
    """The store, the API keys and the active model."""
    if settings.database_url is None and not settings.home.is_dir():
        yield Check("store", f"There is none in {settings.home}.", "Give --home, or begin with `shortlist import`.")
        return
    try:
        with Store.open(settings) as store:
            yield _contents(store)
            yield _keys(store)
            yield _model(settings, store.models.registry())
    except ShortlistError as error:
        yield Check("store", "It cannot be read.", str(error))


def check_services(settings: Settings, address: str | None = None) -> Iterator[Check]:
    """The gateway, and the other services as the gateway finds them."""
    address = address or _own_gateway(settings)
    with channel_to(address, settings.serving.tls) as channel:
        try:
            serving = is_serving(channel, "", ANSWER_SECONDS)
        except grpc.RpcError:
            cure = "Start it with `shortlist serve`, or give its --address and check the [serving.tls] settings."
            yield Check("gateway", f"Nothing answers at {address}.", cure)
            return
        if serving:
            yield Check("gateway", f"Serving at {address}.")
        else:
            yield Check("gateway", f"Not serving at {address}.", "Check that it can reach the database.")
        yield from _stages(channel)


def _contents(store: Store) -> Check:
    head, name = store.head(), store.database.name
    if not head.events_revision:
        return Check("store", f"{name} holds no events.", "Add some with `shortlist import` or RecordEvents.")
    return Check("store", f"{name} holds {store.user_count():,} users, at revision {head.revision:,}.")


def _keys(store: Store) -> Check:
    scopes = store.keys.scopes()
    if scopes is None:
        return Check("keys", "None has been made, so calls need none.")
    if not scopes:
        return Check("keys", "All are revoked, so every call is refused.", "Make one with `shortlist keys create`.")
    return Check("keys", f"{len(scopes)} valid, and every call but health needs one.")


def _model(settings: Settings, registry: Registry) -> Check:
    record = next((model for model in registry.models if model.version == registry.active), None)
    if record is None:
        return Check("model", "None is active, so there are no lists.", "Run `shortlist train`.")
    try:
        manifest = Manifest.parse(record.manifest)
        Shelf(settings).bundle(record.version, manifest).check()
    except ShortlistError as error:
        return Check("model", f"Version {record.version} cannot be loaded.", str(error))
    pinned = ", pinned until `shortlist models unpin`" if registry.pinned else ""
    trained = f"trained {to_datetime(record.created_at):%F %R} UTC on {manifest.events:,} events"
    return Check("model", f"Version {record.version}{pinned}, {trained}. {_quality(manifest)}")


def _quality(manifest: Manifest) -> str:
    mnap = manifest.quality.mnap if manifest.quality else {}
    if manifest.ordering not in mnap:
        return "There were too few to measure its quality."
    return f"MNAP@20 on held-out time is {mnap[manifest.ordering]:.4f}, against {mnap['trending']:.4f} for trending."


def _own_gateway(settings: Settings) -> str:
    everywhere = {"0.0.0.0": "127.0.0.1", "::": "::1"}
    host = settings.serving.host.strip("[]")
    return Listener(everywhere.get(host, host), settings.serving.port).address


def _stages(channel: grpc.Channel) -> Iterator[Check]:
    for role in STAGE_ROLES:
        try:
            serving = is_serving(channel, health_name(role), ANSWER_SECONDS)
        except grpc.RpcError as failure:
            if failure.code() == grpc.StatusCode.NOT_FOUND:
                yield Check(role, "Runs inside the gateway.")
                continue
            serving = False
        cure = f"Check that it runs at serving.{role}_address, with the database, secret and TLS settings of the rest."
        yield Check(role, "Serving.") if serving else Check(role, "The gateway cannot use it.", cure)
