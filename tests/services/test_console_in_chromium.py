"""The console as a person uses it."""

import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from shortlist import experiments
from shortlist.client import Event, Item, User
from shortlist.store import Store
from shortlist.store.keys import Scope
from shortlist_services.console.routes import PAGES
from tests.conftest import skip_unless_strict
from tests.services.shop import attributes_of, buying, ids, purchases_of
from tests.support.servers import PATIENCE_SECONDS, Deployment, eventually

pytestmark = pytest.mark.slow

FAN = "toys-fan-1"
MARKUP = "\"'><img src=x>/../{{7*7}}&amp;" + "w" * 80
LISTED = "#list .what > .name"


@pytest.fixture(scope="module")
def served(copy_shop):
    with Deployment(copy_shop("sqlite"), http=True) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        skip_unless_strict("chromium is not on the PATH.")
    expect.set_options(timeout=1_000 * PATIENCE_SECONDS / 3)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, served):
    """A tab that must load nothing from elsewhere, and break no rule of the pages' own policy."""
    tab, faults = browser.new_page(base_url=served.url), []
    tab.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    yield tab
    tab.close()
    assert faults == []


def titles(item_ids):
    return [attributes_of(item_id)["title"] for item_id in item_ids]


def test_a_users_page_has_their_history_the_apis_list_its_funnel_and_filters(served, page):
    page.goto("/users")
    page.get_by_role("searchbox").fill(FAN)
    page.keyboard.press("Enter")
    expect(page.locator(LISTED)).to_have_text(titles(ids(served.client.recommend(FAN))))
    expect(page.locator("#history .name")).to_have_text(titles(reversed(purchases_of(FAN))))
    expect(page.locator("#list")).to_contain_text("because of Toys no.")
    expect(page.locator(".sources").first).to_contain_text("lightfm")
    ranks = [int(text) for text in page.locator(".first-rank").all_inner_texts()]
    assert len(set(ranks)) == 20
    assert ranks != sorted(ranks)

    page.get_by_text("Filters").click()
    page.get_by_label("aisle is").first.select_option("garden")
    page.get_by_label("price up to").fill("2")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(LISTED)).to_have_count(2)
    assert sorted(page.locator(LISTED).all_inner_texts()) == ["Garden no. 0", "Garden no. 1"]

    page.get_by_label("Why this item?").fill("garden-2")
    page.keyboard.press("Enter")
    expect(page.locator("#why")).to_contain_text("it does not pass filters[1] (price is at most 2)")
    page.locator("#list .score").last.click()
    expect(page.locator("#why")).to_contain_text(f"is 2nd in the list for {FAN}")


def test_a_visitors_list_follows_their_clicks_by_keyboard(served, page):
    page.goto("/visitor")
    before = ids(served.client.recommend())
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for _ in ("the filters", "the first title", "its score", "its button"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    after = ids(served.client.recommend(session_item_ids=before[:1]))
    expect(page.locator("#clicked .name")).to_have_text(titles(before[:1]))
    expect(page.locator(LISTED)).to_have_text(titles(after))
    expect(page.locator("#list").get_by_text("new", exact=True)).to_have_count(len({*after} - {*before}))
    page.get_by_role("link", name="Undo").click()
    expect(page.locator(LISTED)).to_have_text(titles(before))


def test_an_item_is_found_by_title_and_shows_similar_ones(served, page):
    page.goto("/items")
    page.get_by_role("searchbox").fill("NO. 123 music")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Music no. 123").click()
    expect(page.locator("#similar .name")).to_have_text(titles(ids(served.client.related_items(["music-123"], 10))))


def confirm(page, link, button):
    page.get_by_role("link", name=link).dblclick()
    page.get_by_label("I mean to change production").check()
    page.get_by_role("button", name=button).dblclick()


def test_versions_are_compared_activated_and_rolled_back(served, page):
    newer = ids(served.client.recommend(FAN))
    page.goto("/models")
    expect(page.locator("#importance tr")).to_have_count(12)
    confirm(page, "Roll back to version 1", "Activate version 1")
    older = eventually(lambda: (answer := served.client.recommend(FAN)).model_version == "1" and ids(answer))
    confirm(page, "Activate 2", "Activate version 2")
    eventually(lambda: served.client.recommend(FAN).model_version == "2")
    confirm(page, "Unpin", "Unpin version 2")
    expect(page.get_by_text("active", exact=True)).to_be_visible()
    page.get_by_role("link", name="Compare two versions").click()
    page.get_by_label("user").fill(FAN)
    page.keyboard.press("Enter")
    expect(page.locator("#left .name")).to_have_text(titles(older))
    expect(page.locator("#right .name")).to_have_text(titles(newer))


def test_an_experiment_shows_its_arms_and_looking_at_a_list_is_no_part_of_it(served, page):
    with Store.open(served.settings) as store:
        experiments.start(store, ["trending", "active"], name="spring")
        eventually(lambda: served.client.recommend("books-fan-0").arm)
        page.goto(f"/users?id={FAN}")
        expect(page.locator("#list h2")).to_contain_text("of spring")
        for user_id in (f"books-fan-{number}" for number in range(20)):
            if (answer := served.client.recommend(user_id)).arm == "active":
                (event,) = buying(user_id, ids(answer)[:1])
                event.recommendation_id = answer.recommendation_id
                served.client.record_events([event])
        eventually(lambda: store.experiments.impressions_of("books-fan-19"))
        assert not store.experiments.impressions_of(FAN)
        experiments.stop(store)
    page.goto("/experiments")
    expect(page.locator("#conversion .number")).to_have_text(["0.0%", "100.0%"])
    expect(page.locator("#conversion")).to_contain_text("+100.0 points")


def test_users_text_stays_text_and_every_page_fits_a_narrow_screen(served, page):
    served.client.upsert_items([Item(item_id=MARKUP, attributes={"title": MARKUP, "brand": MARKUP, MARKUP: MARKUP})])
    served.client.upsert_users([User(user_id=MARKUP, attributes={"club": MARKUP})])
    served.client.record_events([Event(user_id=MARKUP, item_id=MARKUP, event_type="<img src=x>")])
    page.set_viewport_size({"width": 340, "height": 700})
    quoted = quote(MARKUP, safe="")
    echoing = [
        f"/users?id={quoted}&any_of.brand={quoted}&repeats=allow&why={quoted}",
        f"/items?id={quoted}",
        f"/items?q={quoted}",
    ]
    for address in [*PAGES, *echoing, "/models/confirm?activate=1", f"/visitor?min.price={quoted}"]:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address
        assert page.locator("main img").count() == 0, address
        assert address not in echoing or MARKUP in page.inner_text("main")
    page.goto(echoing[0])
    page.locator("#history .name").click()
    expect(page.locator(".facts")).to_contain_text(MARKUP)


def test_it_follows_the_systems_light_or_dark(page):
    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].partition(",")[0])

    page.goto("/")
    assert brightness("dark") < 50 < 200 < brightness("light")


def test_signing_in_leads_to_the_page_that_was_asked_for(settings, page):
    with Store.open(settings) as store:
        key = store.keys.create(Scope.ADMIN)[1]
    with Deployment(settings, http=True) as deployment:
        page.goto(f"{deployment.url}/items?q=kite")
        page.get_by_label("Admin key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("searchbox")).to_have_value("kite")
        assert page.evaluate("document.cookie") == ""
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Admin key")).to_be_visible()
