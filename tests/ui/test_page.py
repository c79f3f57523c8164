"""The page in headless Chromium. `assistant` is another process on the same memory."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_browser
from tests.support.graphs import entity, relation
from tests.support.process import Process
from tests.ui.launching import entity_route, launch, open_tab

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    return tmp_path_factory.mktemp("page") / "memory.db"


@pytest.fixture(scope="module")
def assistant(memory):
    with Process(memory) as process:
        process.call("create_entities", entities=[entity("First", "Older than all the rest")])
        yield process


@pytest.fixture(scope="module")
def ui(assistant, memory):
    with launch(memory, "--no-browser") as process:
        yield process


@pytest.fixture(scope="module")
def context(browser):
    # Animations would cost more than all the rest.
    options = {"viewport": {"width": 1000, "height": 700}, "reduced_motion": "reduce"}
    with browser.new_context(locale="en-GB", **options) as context:
        yield context


@pytest.fixture(scope="module")
def tab(context, ui):
    with open_tab(context, ui.link) as tab:
        expect(tab.locator("h1")).to_have_text("Overview")
        yield tab


def go(tab, route):
    tab.evaluate("route => { location.hash = route }", route)


def visit(tab, name):
    go(tab, entity_route(name))
    expect(tab.locator("h1")).to_have_text(name)


def press(place, label):
    place.get_by_role("button", name=label, exact=True).click()


def type_keys(tab, text):
    for key in text:
        tab.keyboard.press("Tab" if key == "\t" else key)


def undo_by_key(tab):
    # A live refresh can show a dialog's change before the dialog has closed.
    expect(tab.locator("dialog")).to_have_count(0)
    tab.keyboard.type("u")


def undo(tab, label="Undo"):
    press(tab.locator("#toast"), label)


def facts(tab):
    return tab.locator(".observations > li > div > p")


def stored(assistant, name):
    found = assistant.call("open_nodes", names=[name], details=True)["entities"]
    return found[0] if found else None


def add(assistant, name, *contents):
    assistant.call("add_observations", observations=[{"entityName": name, "contents": contents}])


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


def test_editing_the_meta_leaves_the_text_exactly_as_it_was(tab, assistant):
    text = " Two\r\nlines "
    made = entity("Note", text, source="a call", tags=["one, two"])
    assistant.call("create_entities", entities=[made])
    visit(tab, "Note")
    for label, typed, tags in [("Source", "a letter", ["one, two"]), ("Tags", "", None)]:
        press(tab, "Edit this observation")
        tab.get_by_label(label).fill(typed)
        press(tab, "Save")
        expect(tab.get_by_label("Edit this observation")).to_be_focused()
        [kept] = stored(assistant, "Note")["observationDetails"]
        assert (kept["content"], kept["source"], kept.get("tags")) == (text, "a letter", tags)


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


def test_live_writes_keep_drafts_focus_and_scroll(tab, assistant):
    assistant.call("create_entities", entities=[entity("Log", *(f"Item{n}" for n in range(25)))])
    visit(tab, "Log")
    press(tab.locator(".observations > li").nth(20), "Edit this observation")
    tab.keyboard.type(" more")
    tab.locator("#new-observation").fill("Half a thou")
    box = tab.locator("#new-observation")
    place = box.bounding_box()
    assert tab.evaluate("scrollY") > 0
    # The picture that this brings is above the window's top.
    assistant.call("create_relations", relations=[relation("Log", "follows", "First")])
    expect(tab.locator(".spoke")).to_have_count(1)
    assert box.bounding_box() == pytest.approx(place, abs=1)

    assistant.call(
        "update_observations", entityName="Log", oldContent="Item20", newContent="Reworded"
    )
    expect(tab.locator(".editor")).to_contain_text("changed or deleted elsewhere")
    assistant.call("update_entities", name="Log", newName="Journal")
    expect(tab.locator("h1")).to_have_text("Journal")
    tab.keyboard.type("ght\n")
    expect(facts(tab).last).to_have_text("Half a thought")
    press(tab, "Save")
    expect(facts(tab).last).to_have_text("Item20 more")
    assert "Reworded" in stored(assistant, "Journal")["observations"]

    scroll = tab.evaluate("scrollY")
    visit(tab, "First")
    tab.go_back()
    expect(tab.locator("h1")).to_have_text("Journal")
    assert tab.evaluate("scrollY") == scroll


def test_drafts_outlast_a_look_elsewhere_and_save_only_what_was_edited(tab, assistant):
    assistant.call("create_entities", entities=[entity("Plan", "Old", source="a call")])
    visit(tab, "Plan")
    press(tab, "Edit this observation")
    tab.keyboard.type("er")
    tab.get_by_label("Tags").fill("kept")
    tab.locator("#new-observation").fill("Next")
    visit(tab, "First")
    tab.go_back()
    expect(tab.locator("#new-observation")).to_have_value("Next")
    assistant.call(
        "update_observations", entityName="Plan", oldContent="Old", newContent="Old", source="mail"
    )
    press(tab, "Save")
    expect(facts(tab)).to_have_text(["Older"])
    [saved] = stored(assistant, "Plan")["observationDetails"]
    assert (saved["source"], saved["tags"]) == ("mail", ["kept"])
    press(tab, "Add")
    expect(facts(tab)).to_have_text(["Older", "Next"])
    expect(tab.locator("#new-observation")).to_have_value("")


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


def test_search_and_its_filters_follow_writes(tab, assistant):
    go(tab, "#/search?q=plods")
    expect(tab.locator("h1")).to_have_text("0 matches")
    assistant.call("create_entities", entities=[entity("Shelly", "Plods", type="tortoise")])
    expect(tab.locator(".hits a.name")).to_have_text(["Shelly"])
    expect(tab.get_by_label("Type")).to_contain_text("tortoise")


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


def test_create_relate_rename_and_merge_by_keyboard(tab, assistant):
    keys = tab.keyboard
    visit(tab, "First")
    type_keys(tab, "nRobin\tbird\tSings\nHops\t\t\n")
    expect(facts(tab)).to_have_text(["Sings", "Hops"])
    keys.type("aNests\n")
    expect(facts(tab)).to_have_text(["Sings", "Hops", "Nests"])
    keys.press("Escape")
    keys.type("e")
    keys.press("End")
    keys.type(" Red\n")
    expect(tab.locator("h1")).to_have_text("Robin Red")
    assert tab.url.endswith(entity_route("Robin Red"))
    undo_by_key(tab)
    expect(tab.locator("h1")).to_have_text("Robin")

    assistant.call("create_entities", entities=[entity("Redbreast", "Is round", type="bird")])
    tab.get_by_label("Add a relation").press("Enter")
    type_keys(tab, "rivals\tRedbrest\n")
    expect(tab.locator("dialog")).to_contain_text('Did you mean "Redbreast"?')
    tab.get_by_label("To", exact=True).fill("Redbreast")
    keys.press("Enter")
    expect(tab.locator(".relations a")).to_have_text(["Redbreast"])

    tab.get_by_role("button", name="Merge…").press("Enter")
    keys.type("Redbreast\n")
    expect(facts(tab)).to_have_text(["Is round", "Sings", "Hops", "Nests"])
    undo_by_key(tab)
    expect(tab.locator("h1")).to_have_text("Robin")
    press(tab, "Delete this relation")
    expect(tab.locator(".relations a")).to_have_count(0)

    keys.type("/round")
    expect(tab.locator(".hits a.name")).to_have_text(["Redbreast"])
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(tab.locator("h1")).to_have_text("Redbreast")


def test_deleting_has_undo_and_forgetting_asks(tab, assistant):
    assistant.call("create_entities", entities=[entity("Diary", "Plain", "Private")])
    visit(tab, "Diary")
    tab.get_by_label("Delete this observation").first.dblclick(delay=100)
    expect(facts(tab)).to_have_text(["Private"])
    press(tab, "Delete")
    expect(tab.locator("h1")).to_have_text("No entity “Diary”")
    undo(tab)
    expect(facts(tab)).to_have_text(["Private"])

    press(tab.locator(".title"), "Forget…")
    tab.keyboard.press("Enter")  # the focus starts on Cancel
    expect(tab.locator("dialog")).to_have_count(0)
    assert stored(assistant, "Diary")
    press(tab.locator(".title"), "Forget…")
    press(tab, "Forget permanently")
    expect(tab.locator("h1")).to_have_text("No entity “Diary”")
    expect(tab.locator("#toast")).not_to_contain_text("Undo")
    assert "Private" not in json.dumps(assistant.call("read_history"))


def test_conflicts_are_resolved(tab, assistant):
    made = [entity("Kim", "Likes tea", "Dislikes tea"), entity("Big Co"), entity("big-co")]
    assistant.call("create_entities", entities=made)
    go(tab, "#/conflicts")
    press(tab.locator(".side", has_text="Dislikes tea"), "Keep only this")
    expect(tab.locator("main")).not_to_contain_text("Kim")
    press(tab, "Merge “big-co” into this")
    expect(tab.locator("main")).not_to_contain_text("big-co")
    assert stored(assistant, "Kim")["observations"] == ["Dislikes tea"]
    assert stored(assistant, "Big Co")["aliases"] == ["big-co"]


def test_conflicts_are_shown_as_they_arrive(tab, assistant):
    assistant.call("create_entities", entities=[entity("Lee", "Likes rain", "Dislikes rain")])

    def as_if_large(route):
        arguments = route.request.post_data_json["params"].get("arguments", {})
        if route.request.headers.get("mcp-name") != "detect_conflicts":
            route.fallback()
        elif "cursor" not in arguments:
            reply = route.fetch().json()
            reply["result"]["structuredContent"]["nextCursor"] = "never answered"
            route.fulfill(json=reply)

    visit(tab, "First")
    tab.route("**/mcp", as_if_large)
    go(tab, "#/conflicts")
    expect(tab.locator("main")).to_contain_text(re.compile("Dislikes rain.*Reading on…"))
    visit(tab, "First")
    tab.unroute_all(behavior="ignoreErrors")


def test_a_small_graph_is_drawn_whole(tab, assistant):
    assistant.call("create_entities", entities=[entity("Loop")])
    assistant.call("create_relations", relations=[relation("Loop", "repeats", "Loop")])
    go(tab, "#/graph")
    total = assistant.call("read_graph")["totalEntities"]
    expect(tab.locator(".node")).to_have_count(total)
    assistant.call("create_entities", entities=[entity("Newcomer")])
    expect(tab.locator(".node")).to_have_count(total + 1)
    dot = tab.get_by_label("Loop (person)").locator("circle").last
    dot.hover()
    tab.mouse.down()
    place = dot.bounding_box()
    tab.mouse.move(500, 400, steps=2)
    tab.mouse.up()
    expect(tab.locator("h1")).to_have_text("Graph")  # a drag is no click
    tab.locator(".map > svg").press("+")
    tab.evaluate("new Promise(requestAnimationFrame)")
    assert dot.bounding_box() != place
    press(tab, "Show it all")
    dot.click()
    expect(tab.locator(".spoke")).to_have_count(1)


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


def test_what_takes_many_pages_is_all_within_reach(context, tmp_path):
    spokes = [f"Spoke {n} {'x' * 100}" for n in range(1500)]
    notes = [f"Note{n} {'y' * 100}" for n in range(1500)]
    with Process(tmp_path / "large.db") as assistant:
        assistant.call("create_entities", entities=[entity("Hub", *notes)])
        assistant.call("create_entities", entities=[entity(it, "Turns") for it in spokes])
        assistant.call("create_relations", relations=[relation("Hub", "has", it) for it in spokes])
        aliases = [f"Alias {n} {'z' * 1000}" for n in range(250)]
        assistant.call("update_entities", name="Hub", aliases=aliases)
    with launch(tmp_path / "large.db", "--no-browser") as ui, open_tab(context, ui.link) as tab:
        expect(tab.locator(".changes > li")).to_have_count(4)
        visit(tab, "Hub")
        expect(tab.locator(".facts h2")).to_have_text("Observations 1,500")
        expect(tab.locator(".lede")).to_contain_text("and 242 more")
        expect(facts(tab).first).to_have_text(notes[-1])
        tab.get_by_label("Filter observations").fill("note0")
        expect(facts(tab)).to_have_text([notes[0]])

        expect(tab.locator(".spoke")).to_have_count(7)
        tab.locator(".bundle").get_by_text("1,494 more", exact=True).click()
        expect(tab.locator("#relations")).to_contain_text("Only outgoing: has")
        tab.get_by_label("Filter relations").fill("spoke 1000")
        tab.locator(".relations a").click()
        tab.get_by_label("Undo change 2").click()
        expect(tab.locator("dialog")).to_contain_text(re.compile("also touched .* and others"))

        go(tab, "#/search?q=turns")
        press(tab, "Show more")
        expect(tab.locator(".hits > li")).to_have_count(60)
        go(tab, "#/graph")
        expect(tab.locator("main")).to_contain_text("too many for one picture")


def test_read_only_offers_no_edits_and_a_stop_is_noticed(context, assistant, memory):
    with (
        launch(memory, "--no-browser", "--read-only") as ui,
        open_tab(context, ui.link, allowed="ERR_CONNECTION") as tab,
    ):
        expect(tab.locator("header")).to_contain_text("Read-only")
        visit(tab, "First")
        expect(tab.locator(".changes")).to_be_visible()
        expect(tab.locator("main :is(button, textarea):not(.more)")).to_have_count(0)
        ui.terminate()
        expect(tab.locator("header")).to_contain_text("Not connected")
        expect(facts(tab)).to_have_text(["Older than all the rest"])


def test_without_history_deleting_asks_first(context, assistant, memory):
    assistant.call("create_entities", entities=[entity("Fleeting")])
    with (
        launch(memory, "--no-browser", "--history-days", "0") as ui,
        open_tab(context, ui.link) as tab,
    ):
        expect(tab.locator("h1")).to_have_text("Overview")
        visit(tab, "Fleeting")
        press(tab, "Delete")
        expect(tab.locator("dialog")).to_contain_text("cannot be undone")
        press(tab.locator("dialog"), "Delete")
        expect(tab.locator("#toast")).to_have_text("Deleted “Fleeting”.")
        assert stored(assistant, "Fleeting") is None
