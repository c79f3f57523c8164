"""What all views share: addresses, live updates, and what the launch allows."""

import json
import os

from playwright.sync_api import expect

from tests.support.graphs import entity, relation
from tests.support.process import Process, http_server, run_mms
from tests.ui.launching import entity_route, launch, open_tab
from tests.ui.steps import (
    add,
    confirm,
    create,
    facts,
    go,
    intercepting,
    press,
    stored,
    undo,
    visit,
)

MARKUP = "<img src=x onerror=alert(1)>"


def test_search_open_follow_edit_undo_and_watch(tab, assistant):
    people = [entity("Ash", "Drinks oolong every morning"), entity("Acme", type="company")]
    assistant.call("create_entities", entities=people)
    assistant.call("create_relations", relations=[relation("Ash", "works at", "Acme")])

    tab.locator("#query").press_sequentially("oolo")
    expect(tab.locator(".hits p")).to_have_text(["Drinks oolong every morning"])
    expect(tab.locator(".hits mark")).to_have_text(["oolo"])
    tab.locator(".hits a.name").click()
    tab.get_by_label("Ash works at Acme (company)").locator("text.name").click()
    expect(tab.locator("h1")).to_have_text("Acme")
    tab.go_back()
    expect(tab.locator("h1")).to_have_text("Ash")

    press(tab, "Edit this observation")
    tab.get_by_label("Observation", exact=True).fill("Drinks coffee")
    tab.get_by_label("Confidence").fill("0.8")
    tab.get_by_label("Tags").fill("habit, drink")
    press(tab, "Save")
    tab.get_by_label("It was wrong").check()
    confirm(tab, "Save")
    expect(facts(tab)).to_have_text(["Drinks coffee"])
    expect(tab.locator(".observations small")).to_contain_text("80% sure · #habit · #drink")
    undo(tab)
    expect(facts(tab)).to_have_text(["Drinks oolong every morning"])
    assert stored(assistant, "Ash")["observations"] == ["Drinks oolong every morning"]
    undo(tab, "Redo")
    expect(facts(tab)).to_have_text(["Drinks coffee"])

    add(assistant, "Ash", "Cycles to work")
    expect(facts(tab)).to_have_text(["Drinks coffee", "Cycles to work"])
    tab.get_by_role("link", name="#habit").click()
    expect(tab.locator(".hits a.name")).to_have_text(["Ash"])
    tab.go_back()
    tab.go_back()
    expect(tab.locator("#query")).to_have_value("oolo")


def test_markup_stays_text_everywhere(tab, assistant):
    odd = "a/b?c#d&e=%20+ 東京"
    made = [entity(MARKUP, MARKUP, type=MARKUP, source=MARKUP, tags=[MARKUP])]
    assistant.call("create_entities", entities=[*made, entity(odd, type="__proto__")])
    assistant.call("create_relations", relations=[relation(odd, MARKUP, MARKUP)])
    for route in ("#/", "#/history", "#/graph", "#/search?q=onerror", entity_route(odd)):
        go(tab, route)
        expect(tab.locator("main")).to_contain_text(MARKUP)
        expect(tab.locator("main img")).to_have_count(0)
    expect(tab.locator("h1")).to_have_text(odd)
    tab.locator(".relations a").click()
    expect(tab.locator("h1")).to_have_text(MARKUP)
    expect(facts(tab)).to_have_text([MARKUP])
    assert tab.title() == f"{MARKUP} · mms"


def test_links_outlive_a_reload_but_show_nothing_without_the_token(tab, browser, context, ui):
    visit(tab, "First")
    assert "token" not in tab.url
    with open_tab(context, tab.url) as other:
        expect(facts(other)).to_have_text(["Older than all the rest"])
        other.reload()
        expect(facts(other)).to_have_text(["Older than all the rest"])
    with browser.new_context() as fresh, open_tab(fresh, tab.url, allowed="401") as stranger:
        expect(stranger.locator("h1")).to_have_text("This memory is locked")
        assert "Older" not in stranger.content()
        go(stranger, ui.link.partition("#")[2])
        expect(stranger.locator("h1")).to_have_text("Overview")


def test_a_reply_that_comes_after_its_view_was_left_is_dropped(tab, assistant):
    assistant.call("create_entities", entities=[entity("Tardy", "Dawdles")])
    # A body that has arrived whole is handed over even if its request is aborted meanwhile.
    tab.evaluate("""() => new Promise((held) => {
        const { json } = Response.prototype;
        Response.prototype.json = async function () {
            const body = await json.call(this);
            if (body.result.structuredContent?.entities?.[0]?.name !== "Tardy") return body;
            Response.prototype.json = json;
            held();
            return new Promise((resolve) => { window.release = () => resolve(body) });
        };
        location.hash = "#/entity?name=Tardy";
    })""")
    tab.locator("#query").fill("dawdles")
    tab.evaluate("release()")
    expect(tab.locator(".hits a.name")).to_have_text(["Tardy"])
    assert tab.url.endswith("#/search?q=dawdles")


def test_browsing_is_not_a_use(tab, assistant):
    assistant.call("create_entities", entities=[entity("Quiet", "Seldom asked for")])
    recent = """async () => {
        const { connect } = await import("/launch.js");
        return (await connect()).client.read("memory://graph/recent");
    }"""

    def uses():
        entities = tab.evaluate(recent)["entities"]
        return next(it["accessCount"] for it in entities if it["name"] == "Quiet")

    before = uses()
    tab.locator("#query").fill("Quiet")
    tab.keyboard.press("Enter")
    expect(facts(tab)).to_have_text(["Seldom asked for"])
    assert uses() == before


def test_a_narrow_screen_needs_no_sideways_scrolling(tab, assistant):
    name = "Wide" * 100
    assistant.call("create_entities", entities=[entity(name, name, type=name, tags=[name])])
    assistant.call("create_relations", relations=[relation(name, name, "First")])
    tab.set_viewport_size({"width": 340, "height": 700})
    for route in ("#/", "#/history", "#/search?q=Wide", entity_route(name)):
        go(tab, route)
        expect(tab.locator("main")).to_contain_text(name)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 340, route
    tab.set_viewport_size({"width": 1000, "height": 700})


def test_a_refresh_that_fails_is_tried_again(tab, assistant):
    create(assistant, "Flaky", "Before")
    visit(tab, "Flaky")
    expect(tab.locator(".changes")).to_be_visible()
    failure = {"error": {"code": -32603, "message": "It broke."}}
    with intercepting(tab, "open_nodes", lambda route, _: route.fulfill(json=failure)):
        add(assistant, "Flaky", "After")
        expect(tab.get_by_role("alert")).to_have_text("It broke. Trying again…")
        tab.wait_for_timeout(600)  # for any refresh that the write itself still has coming
    expect(facts(tab)).to_have_text(["Before", "After"])
    expect(tab.get_by_role("alert")).to_have_count(0)


def test_read_only_follows_a_file_through_its_migration_and_notices_a_stop(context, tmp_path):
    def save(fact):
        line = json.dumps({"type": "entity", **entity("Ash", fact)})
        (tmp_path / "draft").write_text(line + "\n")
        (tmp_path / "draft").replace(file)

    file = tmp_path / "old.jsonl"
    save("One")
    with (
        launch(file, "--no-browser", "--read-only") as ui,
        open_tab(context, ui.link, allowed="ERR_CONNECTION") as tab,
    ):
        expect(tab.locator("header")).to_contain_text("Read-only")
        expect(tab.locator(".briefing")).to_contain_text("One")
        expect(tab.locator("main button:not(.more)")).to_have_count(0)
        visit(tab, "Ash")
        save("Two")
        expect(facts(tab)).to_have_text(["Two"])
        assert list(tmp_path.iterdir()) == [file]
        with Process(file) as assistant:
            for expected in (["Two", "Three"], ["Two", "Three", "Four"]):
                add(assistant, "Ash", expected[-1])
                expect(facts(tab)).to_have_text(expected)
        expect(tab.locator(".changes")).to_be_visible()
        edits = "main :is(button, textarea):not(.more, [title='Reverse the order'])"
        expect(tab.locator(edits)).to_have_count(0)
        ui.terminate()
        expect(tab.locator("header")).to_contain_text("Not connected")
        expect(facts(tab)).to_have_count(3)


def test_without_history_deleting_and_merging_ask_first(context, assistant, memory):
    create(assistant, "Fleeting")
    create(assistant, "fleeting")
    with (
        launch(memory, "--no-browser", "--history-days", "0") as ui,
        open_tab(context, ui.link) as tab,
    ):
        expect(tab.locator("h1")).to_have_text("Overview")
        go(tab, "#/conflicts")
        press(tab, "Merge “fleeting” into this")
        expect(tab.locator("dialog")).to_contain_text("cannot be undone")
        assert stored(assistant, "fleeting")["name"] == "fleeting"
        confirm(tab, "Merge")
        expect(tab.locator("#toast")).to_have_text("Merged “fleeting” into “Fleeting”.")
        visit(tab, "Fleeting")
        press(tab, "Delete")
        expect(tab.locator("dialog")).to_contain_text("cannot be undone")
        confirm(tab, "Delete")
        expect(tab.locator("#toast")).to_have_text("Deleted “Fleeting”.")
        assert stored(assistant, "Fleeting") is None


def test_a_server_that_stops_keeping_history_or_revokes_the_token_is_noticed(context, tmp_path):
    memory = tmp_path / "far.db"
    with Process(memory) as assistant:
        create(assistant, "Far")
        create(assistant, "Near")
    token = run_mms("access", "add", "laptop", "-m", memory).stdout.strip()
    env = {**os.environ, "MMS_AUTH_BEARER": token}
    with (
        http_server(memory, "-t", "http") as url,
        launch(None, "--no-browser", "--url", url, env=env) as ui,
        open_tab(context, ui.link, allowed="502") as tab,
    ):
        expect(tab.locator("h1")).to_have_text("Overview")
        visit(tab, "Far")
        assert run_mms("config", "history-days", 0, "-m", memory).returncode == 0
        press(tab, "Merge…")
        tab.keyboard.type("Near\n")
        expect(tab.locator("dialog")).to_contain_text("cannot be undone")
        confirm(tab, "Cancel")
        press(tab, "Delete")
        expect(tab.locator("dialog")).to_contain_text("cannot be undone")
        confirm(tab, "Cancel")
        expect(tab.locator("h1")).to_have_text("Far")
        assert run_mms("access", "revoke", "laptop", "-m", memory).returncode == 0
        tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # connect anew
        expect(tab.locator("header")).to_contain_text("refused the token")
