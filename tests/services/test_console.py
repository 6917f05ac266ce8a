"""The console's guards, faults and figures, without a browser."""

import html
import json
import math
import re
from collections import Counter

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from shortlist import experiments
from shortlist.data.queries import ListQuery
from shortlist.data.records import ItemChange
from shortlist.live.in_process import open_recommender
from shortlist.store import Store, tables
from shortlist.store.demo_mark import SIMULATED, mark_as_demo
from shortlist.store.keys import Scope
from shortlist_cli.main import app
from shortlist_services.console import sessions
from shortlist_services.console.routes import ACTIONS, PAGES
from shortlist_services.console.traffic import CallCounts
from tests.support.bundles import republish
from tests.support.http import session
from tests.support.servers import Deployment, ServeCommand, eventually

OWN_PAGE = {"sec-fetch-site": "same-origin"}


@pytest.fixture(scope="module")
def served(copy_shop):
    with Deployment(copy_shop("sqlite"), split=True, http=True) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def web(served):
    with session(served.url) as opened:
        yield opened


def text_of(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


def change(web, action, **fields):
    return web.post(f"/models/{action}", data={"confirmed": "yes", **fields}, headers=OWN_PAGE)


def registry_of(settings):
    with Store.open(settings) as store:
        return store.models.registry()


def test_every_page_says_what_to_do_on_an_empty_store_and_owns_up_to_simulated_data(settings):
    with Deployment(settings, http=True) as deployment, session(deployment.url) as web:
        pages = {path: web.get(path) for path in PAGES}
        with Store.open(settings) as store:
            mark_as_demo(store, SIMULATED)
        assert "Simulated data" in web.get("/").text
    assert "Simulated data" not in pages["/"].text
    assert {path for path, page in pages.items() if page.status_code != 200} == {
        "/visitor",
        "/models/compare",
        "/models/confirm",
    }
    assert all("shortlist train" in pages[path].text for path in ("/", "/visitor", "/models", "/models/compare"))


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/static/nothing.css", 404, "no such page"),
        ("/users?id=a%00", 400, "NUL"),
        ("/items?q=%00", 400, "NUL"),
        ("/items?id=nothing", 404, "no item 'nothing'"),
        ("/visitor?why=%00", 400, "NUL"),
        ("/visitor?clicked=", 400, "is empty"),
        ("/visitor?min.price=cheap", 400, "price cannot take 'cheap'"),
        ("/visitor?min.price=nan", 400, "not a finite number"),
        ("/visitor?after.released_at=soon", 400, "give a date"),
        ("/visitor?any_of.colour=red", 400, "the known ones are"),
        ("/visitor?repeats=twice", 400, "choose from default"),
        ("/models?version=x", 400, "not the number of a version"),
        ("/models/compare?left=9", 404, "no model version 9"),
    ],
)
def test_a_wrong_address_is_told_the_cause(web, address, status, cause):
    response = web.get(address)
    assert response.status_code == status
    assert cause in text_of(response)


@pytest.mark.parametrize("headers", [{}, {"origin": "https://other.example"}, {"sec-fetch-site": "same-site"}], ids=str)
def test_a_form_counts_only_if_the_browser_vouches_for_it(served, web, headers):
    assert web.post("/models/activate", data={"version": 1}, headers=headers).status_code == 403
    assert registry_of(served.settings).active == 2


def test_another_site_may_link_to_a_page_but_not_load_it(web):
    def fetched_as(use):
        return web.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": use})

    assert [fetched_as(use).status_code for use in ("document", "iframe", "script")] == [200, 403, 403]
    assert fetched_as("document").headers["content-security-policy"].startswith("default-src 'none'")


def test_four_services_explain_an_item_as_the_command_does(served, web):
    def why(item_id, *options):
        arguments = ["recommend", "toys-fan-1", "--why", item_id, "--home", str(served.settings.home), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    third = served.client.recommend("toys-fan-1").items[2].item_id
    with open_recommender(served.settings) as (_, recommender):
        candidates = recommender.funnel(ListQuery("toys-fan-1")).candidates
    outsider = min({f"garden-{number}" for number in range(150)} - candidates.keys())
    outcomes = []
    for item_id in third, outsider, "nothing":
        page, explained = text_of(web.get(f"/users?id=toys-fan-1&why={item_id}")), json.loads(why(item_id, "--json"))
        outcomes.append((explained["outcome"], len(explained["contributions"])))
        assert why(item_id).splitlines()[0] in page
        for one in explained["contributions"]:
            assert f"{one['description']} {one['feature']} {one['effect']:+.2f}" in page
    assert outcomes == [("recommended", 6), ("not_proposed", 6), ("unknown", 0)]
    assert "is 3rd in the list for toys-fan-1, out of 400 candidates." in why(third)


def test_a_list_is_still_shown_while_a_service_is_down(served, web):
    assert "of 400 candidates" in web.get("/users?id=toys-fan-1").text
    served.stop("candidates")
    page = web.get("/users?id=toys-fan-1&why=toys-0").text
    assert "A stage was down and was skipped" in page
    assert ("degraded" in page, page.count('<li class="funnel">')) == (True, 20)
    served.start("candidates")


def test_a_version_that_is_not_loaded_can_be_compared_and_a_damaged_one_cannot_be_chosen(trained):
    with Store.open(trained) as store:
        for _ in range(2):
            version, manifest = store.models.reserve(), store.models.registry().models[-1].manifest
            (trained.bundles / str(version)).symlink_to("2")
            store.models.publish(version, manifest, store.models.statistics(2), activate=True)
    with Deployment(trained, http=True) as deployment, session(deployment.url) as web:
        assert "share 20 of 20" in text_of(web.get("/models/compare?left=2&right=4&user=toys-fan-1"))
        (trained.bundles / "1" / "spec.json").write_text("{}")
        assert "spec.json does not match its checksum" in web.get("/models/compare?left=1").text
        assert change(web, "activate", version=1, active=4).status_code == 400
    assert registry_of(trained).active == 4


def test_a_change_to_production_needs_confirming_and_does_nothing_more_when_repeated_or_stale(trained):
    def state():
        registry = registry_of(trained)
        return registry.active, registry.pinned

    with Deployment(trained, http=True) as deployment, session(deployment.url) as web:
        assert "Roll back to version 1" in web.get("/models").text
        assert (change(web, "activate", version=1, active=2, confirmed="").status_code, state()) == (400, (2, False))
        for _ in range(2):
            assert (change(web, "activate", version=1, active=2).status_code, state()) == (303, (1, True))
        assert "Roll back" not in web.get("/models").text
        for stale in change(web, "unpin", version=2), change(web, "activate", version=2, active=3):
            assert ("Version 1 has become active" in stale.text, state()) == (True, (1, True))


def test_the_pages_say_who_gets_which_version_and_why(trained):
    with Store.open(trained) as store:
        experiments.start(store, ["1", "active", "trending"], name="spring")
        republish(store, activate=False, format_version=99)
        republish(store, activate=False, held_back="it lost its ranker")
    (trained.bundles / "2" / "rankers.horizon.lanes.npy").write_bytes(b"damaged")
    with Deployment(trained, split=True, http=True) as deployment, session(deployment.url) as web:
        overview, models = (text_of(web.get(path)) for path in ("/", "/models"))
    for page in overview, models:
        assert "Version 2 is active but is not being served: lists come from version 1." in page
        assert "rankers.horizon.lanes.npy does not match its checksum" in page
        assert "Version 4 was held back: it lost its ranker." in page
        assert "33% of users get version 1; 33% of users get the active version; 33% of users get the baseline" in page
    assert "Version 1 against the baselines" in overview
    assert "This release cannot read it." in models
    assert "every app's lists" not in models


def test_items_that_only_fill_up_a_list_and_filter_values_that_no_item_has_are_marked(served, web):
    with Store.open(served.settings) as store:
        store.upsert_items([ItemChange("unsold", {"aisle": "toys"})])
    together = web.get("/items?id=unsold").text.partition("Taken together")[2]
    assert together.count(">fallback<") == together.count('class="rank"') == 10
    assert ">fallback<" not in web.get("/items?id=toys-0").text.partition("Taken together")[0]
    assert re.search('role="status">[^<]*attic', web.get("/visitor?none_of.aisle=attic").text)


def test_with_keys_it_takes_an_admins_session_which_is_no_key_and_ends(settings, monkeypatch):
    with Store.open(settings) as store, Deployment(settings, http=True) as deployment, session(deployment.url) as web:

        def sign_in(key):
            return web.post("/sign-in", data={"key": key, "then": "//other.example"}, headers=OWN_PAGE)

        (record, admin), (_, writer) = store.keys.create(Scope.ADMIN), store.keys.create(Scope.WRITE)
        eventually(lambda: sign_in(writer).status_code == 403)
        assert {web.get(path).status_code for path in PAGES} == {401}
        assert {web.post(path, data={"version": 1}, headers=OWN_PAGE).status_code for path in ACTIONS} == {401}
        assert web.get("/", headers={"authorization": f"Bearer {writer}"}).status_code == 403
        assert sign_in(admin[:-1]).status_code == 401

        assert sign_in(admin).headers["location"] == "/"
        ticket = web.cookies[sessions.COOKIE]
        assert admin not in ticket
        assert web.get("/").status_code == 200
        assert web.post("/v1/recommend", json={}).status_code == 401
        assert web.get("/", headers={"cookie": f"{sessions.COOKIE}=9{ticket}"}).status_code == 401

        with store.database.reading() as connection:
            (stored,) = connection.execute(select(tables.console_sessions))
        assert ticket not in stored
        assert web.get("/", headers={"cookie": f"{sessions.COOKIE}={stored.token_hash}"}).status_code == 401

        sign_in(admin)
        other = {"cookie": f"{sessions.COOKIE}={web.cookies[sessions.COOKIE]}"}
        web.post("/sign-out", data={"": ""}, headers=OWN_PAGE)
        assert web.get("/", headers=other).status_code == 401
        assert web.get("/", headers={"cookie": f"{sessions.COOKIE}={ticket}"}).status_code == 200

        monkeypatch.setattr(sessions, "SESSION_SECONDS", -1)
        expired = sign_in(admin).headers["set-cookie"].partition(";")[0]
        assert web.get("/", headers={"cookie": expired}).status_code == 401
        store.keys.revoke(record.id)
        eventually(lambda: web.get("/", headers={"cookie": f"{sessions.COOKIE}={ticket}"}).status_code == 401)


def test_workers_share_the_port_and_each_shows_the_traffic_of_all(settings):
    command = ServeCommand(settings, "--workers", 2, "--port", 0, "--http-port", 0)
    with command, session(command.wait_for(r"console at (\S+)\n")) as web:
        web.headers["connection"] = "close"
        for _ in range(20):
            web.post("/v1/delete-user", json={"user_id": "u"})
        assert "DeleteUser 20 " in text_of(web.get("/"))


def test_percentiles_are_of_the_calls_between_two_readings():
    earlier = CallCounts(within=Counter({0.001: 5, 0.002: 5, 0.004: 5, math.inf: 5}))
    calls = CallCounts(within=Counter({0.001: 5, 0.002: 7, 0.004: 13, math.inf: 15})).since(earlier)
    assert [calls.milliseconds(quantile) for quantile in (0.1, 0.5, 0.99)] == pytest.approx([1.5, 3, 4])
    assert earlier.since(earlier).milliseconds(0.5) is None
