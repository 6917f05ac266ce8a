"""The versions: their quality, what their rankers go by, their lists side by side, and which is active."""

import threading
from collections import Counter

from starlette.datastructures import QueryParams

from shortlist.bundle.checks import check_bundle
from shortlist.data.experiments import Arm
from shortlist.data.queries import ListQuery, Recommendations
from shortlist.data.times import wall_clock
from shortlist.errors import InvalidInputError, NotReadyError, UnavailableError
from shortlist.live import Replica
from shortlist.recommend.store_view import StoreView
from shortlist.store.browsing import newest_users
from shortlist_services.console.labels import labels_of
from shortlist_services.console.serving import serving_of
from shortlist_services.console.site import Page, Site, version_in
from shortlist_services.http.failures import NotFoundError
from shortlist_services.telemetry.logs import log

_FEATURES_SHOWN = 12
_one_extra_model = threading.Lock()


def models(site: Site, query: QueryParams) -> Page:
    view = site.replica.view()
    serving = serving_of(site, view)
    context = {"registry": view.registry, "manifests": view.manifests, "serving": serving}
    if not view.manifests:
        return Page("models", context)
    usual = serving.active if serving.active in view.manifests else max(view.manifests)
    version = _known(view, version_in(query, "version", usual))
    importance = (+Counter(view.manifests[version].ranker.importance)).most_common(_FEATURES_SHOWN)
    return Page("models", context | {"version": version, "importance": importance})


def compare(site: Site, query: QueryParams) -> Page:
    view = site.replica.view()
    if (active := view.registry.active) is None:
        raise NotReadyError("There is no model yet", "import events and run `shortlist train`.")
    other = max(view.manifests.keys() - {active}, default=active)
    versions = [_known(view, version_in(query, side, usual)) for side, usual in (("left", other), ("right", active))]
    user_id = query["user"] if "user" in query else next(iter(newest_users(site.store.database, 1)), "")
    left, right = (_list_of(site, view, version, ListQuery(user_id)) for version in versions)
    labels = labels_of(site.store, [*left.item_ids, *right.item_ids])
    context = {"registry": view.registry, "user_id": user_id, "left": left, "right": right, "labels": labels}
    return Page("compare", context)


def confirm(site: Site, query: QueryParams) -> Page:
    """Show the only form that changes production. The buttons of the Models page are links to it."""
    view, unpins = site.replica.view(), "unpin" in query
    version = version_in(query, "unpin") if unpins else _known(view, version_in(query, "activate"))
    return Page("confirm", {"version": version, "unpin": unpins, "serving": serving_of(site, view)})


def activate(site: Site, form: QueryParams) -> None:
    """Activate a version, or roll back. The form names both versions, so a repeated or stale one changes nothing."""
    version = _confirmed(form)
    check_bundle(site.store, version)
    site.store.models.activate(version, replacing=version_in(form, "active"))
    log.info("Version %d was activated in the console.", version)


def unpin(site: Site, form: QueryParams) -> None:
    version = _confirmed(form)
    site.store.models.unpin(version)
    log.info("Version %d was unpinned in the console.", version)


def _confirmed(form: QueryParams) -> int:
    if not form.get("confirmed"):
        raise InvalidInputError("The change was not confirmed, so it was not made", "begin again on the Models page.")
    return version_in(form, "version")


def _known(view: StoreView, version: int) -> int:
    if version in view.unreadable:
        raise NotReadyError(view.unreadable[version])
    if version not in view.manifests:
        raise NotFoundError(f"There is no model version {version}", "choose one on the Models page.")
    return version


def _list_of(site: Site, view: StoreView, version: int, query: ListQuery) -> Recommendations:
    arm, registry = Arm(str(version), version), view.registry
    if version in (registry.active, registry.previous, *registry.tested(wall_clock())):
        answer = site.recommender().recommend(query, arm)
    else:
        # A service that loaded it on a request could take so long that the gateway took the service for hung.
        with _one_extra_model, Replica(site.store, site.store.settings) as own:
            answer = own.recommender().recommend(query, arm)
    if answer.model_version != version:
        check_bundle(site.store, version)
        raise UnavailableError(
            f"Model version {version} did not load", "try again shortly, or see the log for the cause."
        )
    return answer
