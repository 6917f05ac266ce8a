"""One round of training: read the store, fit, write the bundle, and activate it if it deserves that."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from shortlist.bundle.checks import checked_bundle
from shortlist.bundle.files import UNFINISHED, Bundle, DamagedBundleError, ModelArtifacts, write_bundle
from shortlist.bundle.manifest import Manifest
from shortlist.bundle.repository import BundleRepository
from shortlist.data.records import ModelRecord, Registry
from shortlist.errors import ShortlistError, UnavailableError, option
from shortlist.parallel.cluster import HERE, Cluster
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_trainer.fitting import fit, has_method
from shortlist_trainer.promotion.gate import objection_to
from shortlist_trainer.rolling import Progress, silently


@dataclass(frozen=True, slots=True)
class Trained:
    """The outcome of a training."""

    version: int
    manifest: Manifest
    held_back: str | None
    """Why the version is not active although it was meant to be, and what to do about it."""
    active: bool


def train(
    store: Store,
    settings: Settings,
    force: bool = False,
    progress: Progress = silently,
    cluster: Cluster = HERE,
    activate: bool = True,
) -> Trained:
    """Train a new version, and activate it unless the promotion gate objects or a version was chosen by hand.

    `force` skips the gate. Without `activate` the version is only registered, for an experiment or for later.
    """
    with store.models.training_lock():
        BundleRepository(settings).check_bucket(store.head().store_uuid)
        progress("Reading the store")
        snapshot, registry = store.snapshot(), store.models.registry()
        fitted = fit(snapshot, settings, latest_manifest(registry), progress, cluster)

        objection = None
        if activate and not force and (incumbent := _intact_active_bundle(store, settings)):
            progress("Comparing with the active version")
            objection = objection_to(fitted, incumbent, settings)

        progress("Writing the bundle")
        version = store.models.reserve()
        _sweep(store, settings, version)
        folder = BundleRepository(settings).bundle(version, fitted.manifest).folder
        manifest = _write_checked(folder, fitted.artifacts, fitted.manifest.model_copy(update={"held_back": objection}))
        _upload(BundleRepository(settings).bundle(version, manifest))
        statistics = fitted.state.statistics.table
        active = store.models.publish(version, manifest.model_dump_json(), statistics, activate and objection is None)
        store.models.prune(settings.training.keep_versions)
        _sweep(store, settings, version)
    held_back = None
    if objection:
        held_back = f"{objection}; `shortlist models activate {version}` or {option('force')} overrules"
    elif activate and not active:
        held_back = "a version chosen by hand stays until `shortlist models unpin`"
    return Trained(version, manifest, held_back, active)


def latest_manifest(registry: Registry) -> Manifest | None:
    return Manifest.parse(registry.models[-1].manifest) if registry.models else None


def has_news(store: Store, activate: bool = True) -> bool:
    """Return whether events, items, users or the store's settings have changed since the last training.

    For a trainer that activates its versions, one that was only registered does not count: nobody is served by it.
    """
    head, registry = store.head(), store.models.registry()
    if activate and not registry.pinned:
        registry = replace(registry, models=[model for model in registry.models if _was_offered(model, registry)])
    latest = latest_manifest(registry)
    changed_at = max(head.events_revision, head.items_revision, head.users_revision, head.undo_revision)
    if latest is None:
        return head.events_revision > 0
    return changed_at > latest.revision or not has_method(latest, store.settings)


def _was_offered(model: ModelRecord, registry: Registry) -> bool:
    """Return whether a version is no newer than those that have served, or else was held back by the gate."""
    newest_served = max(registry.active or 0, registry.previous or 0)
    return model.version <= newest_served or Manifest.parse(model.manifest).held_back is not None


def _intact_active_bundle(store: Store, settings: Settings) -> Bundle | None:
    """Return the active version's bundle, unless it is damaged: then any new version is better."""
    registry = store.models.registry()
    for model in registry.models:
        if model.version == registry.active:
            try:
                return checked_bundle(settings, model)
            except DamagedBundleError:  # Any other error, such as an outage, must not open the gate.
                return None
    return None


def _write_checked(folder: Path, artifacts: ModelArtifacts, manifest: Manifest) -> Manifest:
    """Write a bundle and read it back, because faiss and numpy can miss a write that fails as they close the file."""
    try:
        bundle = Bundle(folder, write_bundle(folder, artifacts, manifest))
        for read in bundle.check, bundle.content, bundle.first_stage, bundle.forests:
            read()
    except (OSError, RuntimeError, ValueError, EOFError, UnavailableError) as error:
        # On a full disk the database needs the room more.
        for remains in folder, folder.with_suffix(UNFINISHED):
            shutil.rmtree(remains, ignore_errors=True)
        cause = getattr(error, "strerror", None) or "a file was cut short or removed"
        raise ShortlistError(
            f"The new model could not be written to {folder.parent} ({cause}), so the active one stays",
            "check that the disk has room, and train again.",
        ) from error
    return bundle.manifest


def _upload(bundle: Bundle) -> None:
    """Upload a bundle if there is a bucket, and check the copy there before the registry names it."""
    if bundle.origin:
        bundle.origin.upload_folder(bundle.folder)
        bundle.check()


def _sweep(store: Store, settings: Settings, reserved: int) -> None:
    """Remove the bundles of pruned versions, and what a trainer that was killed has left.

    A restart of PostgreSQL frees the training lock, so another trainer may be at work. Later versions are left to it,
    and the registry takes no earlier one once this one has been reserved.
    """
    store_uuid, kept = store.head().store_uuid, {model.version for model in store.models.registry().models}
    BundleRepository(settings).sweep(store_uuid, kept, reserved)
