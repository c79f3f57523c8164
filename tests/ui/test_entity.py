"""An entity's page: editing it, and its past."""

import pytest
from playwright.sync_api import expect

from tests.support.graphs import entity, relation
from tests.ui.launching import entity_route
from tests.ui.steps import (
    add,
    confirm,
    create,
    facts,
    intercepting,
    press,
    reword,
    stored,
    type_keys,
    undo_by_key,
    visit,
    wait_for_any,
    wait_for_keys,
)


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
        "update_observations",
        entityName="Log",
        oldContent="Item20",
        newContent="Reworded",
        correction=True,
    )
    expect(tab.locator(".editor")).to_contain_text("changed or deleted elsewhere")
    assistant.call("update_entities", name="Log", newName="Journal")
    expect(tab.locator("h1")).to_have_text("Journal")
    tab.keyboard.type("ght\n")
    expect(facts(tab).last).to_have_text("Half a thought")
    press(tab, "Save")
    expect(facts(tab).last).to_have_text("Item20 more")
    assert "Reworded" in stored(assistant, "Journal")["observations"]

    expect(tab.locator(".editor")).to_have_count(0)
    leave = "route => { const y = scrollY; location.hash = route; return y }"
    scroll = tab.evaluate(leave, entity_route("First"))
    expect(tab.locator("h1")).to_have_text("First")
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
    confirm(tab, "Save")
    expect(facts(tab)).to_have_text(["Older"])
    [saved] = stored(assistant, "Plan")["observationDetails"]
    assert (saved["source"], saved["tags"]) == ("mail", ["kept"])
    press(tab, "Add")
    expect(facts(tab)).to_have_text(["Older", "Next"])
    expect(tab.locator("#new-observation")).to_have_value("")


def test_create_relate_rename_and_merge_by_keyboard(tab, assistant):
    keys = tab.keyboard
    visit(tab, "First")
    type_keys(tab, "nRobin\tbird\tSings\nHops\t\t\n")
    expect(facts(tab)).to_have_text(["Sings", "Hops"])
    wait_for_keys(tab)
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
    tab.get_by_role("button", name="Use “Redbreast”").press("Enter")
    expect(tab.locator(".relations a")).to_have_text(["Redbreast"])

    wait_for_keys(tab)
    held = []
    with intercepting(tab, "read_history", lambda route, _: held.append(route)):  # a slow server
        tab.get_by_role("button", name="Merge…").press("Enter")
        keys.type("Redbreast")
        expect(tab.get_by_label("Merge into")).to_have_value("Redbreast")
        for route in held:
            route.fallback()
    keys.press("Enter")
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


def test_facts_change_and_end_and_can_be_seen_as_of_a_date(tab, assistant):
    create(assistant, "Wren", "Lives in Berlin", validFrom="2020-01-01")
    add(assistant, "Wren", "Rows", source="a call", confidence=0.999, tags=["#home"])
    assistant.call("create_relations", relations=[relation("Wren", "admires", "First")])
    visit(tab, "Wren")
    expect(tab.locator(".observations small").last).to_contain_text("99% sure · #home")
    reword(tab, "Lives in Hamburg", "It changed")
    tab.get_by_label("The new one is true from").fill("2024-05-01")
    confirm(tab, "Save")
    expect(facts(tab)).to_have_text(["Lives in Hamburg", "Rows"])
    reword(tab, "Lives in Harburg", "It was wrong")
    confirm(tab, "Save")
    expect(facts(tab)).to_have_text(["Lives in Harburg", "Rows"])

    tab.get_by_label("Edit this observation").last.click()
    tab.get_by_label("Source").fill("")
    tab.get_by_label("True from").fill("2019-03-01")
    press(tab, "Save")
    expect(tab.locator(".observations small").last).to_contain_text("since 1 Mar 2019 · 99%")
    tab.get_by_label("End this observation").last.click()
    tab.get_by_label("Last day").fill("2018-01-01")
    press(tab, "End it")
    expect(tab.get_by_role("alert")).to_have_text("It cannot end before it starts, on 1 Mar 2019.")
    tab.get_by_label("Last day").fill("2022-06-30")
    confirm(tab, "End it")
    tab.get_by_label("End this relation").click()
    confirm(tab, "End it")
    expect(tab.locator(".timeline li")).to_contain_text(
        [
            "admiresFirstuntil",
            "Lives in Harburgsince 1 May 2024",
            "Lives in Berlin1 Jan 2020 – 30 Apr 2024",
            "Rows1 Mar 2019 – 30 Jun 2022",
        ]
    )
    expect(tab.locator(".relations li")).to_have_count(0)

    tab.get_by_label("As of").fill("2021-01-01")
    expect(facts(tab)).to_have_count(2)
    tab.reload()
    expect(facts(tab)).to_have_count(2)
    assert sorted(facts(tab).all_text_contents()) == ["Lives in Berlin", "Rows"]
    expect(tab.locator(".facts .actions, #new-observation")).to_have_count(0)
    press(tab, "Back to today")
    expect(facts(tab)).to_have_text(["Lives in Harburg"])
    expect(tab.get_by_label("As of")).to_have_value("")


def test_undoing_a_rename_follows_it_and_editing_keeps_the_aliases_of_others(tab, assistant):
    create(assistant, "Maud")
    change = assistant.call("update_entities", name="Maud", newName="Matilda")["changeId"]
    visit(tab, "Matilda")
    tab.get_by_label(f"Undo change {change}").click()
    expect(tab.locator("h1")).to_have_text("Maud")

    assistant.call("update_entities", name="Maud", aliases=["Dropped", "Kept"])
    expect(tab.locator(".alias")).to_have_count(2)
    press(tab, "Edit")
    tab.get_by_label("Aliases").fill("Kept\nTyped")
    assistant.call("update_entities", name="Maud", aliases=["Dropped", "Kept", "Meanwhile"])
    confirm(tab, "Save")
    assert stored(assistant, "Maud")["aliases"] == ["Kept", "Meanwhile", "Typed"]


def test_a_refusal_speaks_to_a_person_and_offers_what_helps(tab, assistant):
    create(assistant, "Heron", type="bird")
    create(assistant, "Egret", type="bird")
    visit(tab, "Heron")
    alert = tab.get_by_role("alert")
    tab.locator("#new-observation").fill("  ")
    press(tab.locator(".adder"), "Add")
    expect(tab.locator("#new-observation:invalid")).to_be_focused()

    press(tab, "Add a relation")
    type_keys(tab, "eats\tZander\n")
    expect(alert).to_have_text("There is no entity called “Zander”.")
    confirm(tab, "Create “Zander”")
    expect(tab.locator(".relations a")).to_have_text(["Zander"])

    press(tab, "New entity")
    type_keys(tab, "Egret\tfish\n")
    expect(tab.locator("#toast")).to_have_text(
        "“Egret” already existed. Its type is still “bird”, not “fish”."
    )
    expect(tab.locator("h1")).to_have_text("Egret")
    press(tab, "Edit")
    tab.keyboard.type("Heron\n")
    expect(alert).to_have_text("There is already an entity called “Heron”.")
    press(tab, "Merge “Egret” into “Heron”…")
    confirm(tab, "Merge")
    expect(tab.locator("h1")).to_have_text("Heron")


def test_keys_that_outrun_the_server_undo_nothing(tab, assistant):
    create(assistant, "Hare", "Bolts", "Boxes")
    visit(tab, "Hare")
    press(tab.locator(".observations > li").first, "Delete this observation")
    expect(tab.locator("#toast")).to_contain_text("Undo")
    expect(facts(tab)).to_have_text(["Boxes"])
    # In one task, so that all of it comes before the next view has loaded.
    type_early = """() => {
        location.hash = "#/entity?name=First";
        for (const key of "aRuns") {
            const event = new KeyboardEvent("keydown", { key, bubbles: true });
            document.activeElement.dispatchEvent(event);
        }
        return [!!document.querySelector("dialog"), document.querySelector("#toast").textContent];
    }"""
    assert tab.evaluate(type_early) == [False, "Deleted “Bolts”.Undo"]

    visit(tab, "Hare")
    held = []
    with intercepting(tab, "delete_observations", lambda route, _: held.append(route)):
        press(tab, "Delete this observation")
        tab.keyboard.type("u")
        wait_for_any(tab, held)
        held[0].fallback()
        expect(tab.locator("#toast")).to_have_text("Deleted “Boxes”.Undo")
    assert stored(assistant, "Hare")["observations"] == []


def test_a_view_that_is_still_loading_leaves_the_focus_where_it_is_put(tab, assistant):
    create(assistant, "Sloth", "Naps")
    visit(tab, "Sloth")
    expect(tab.locator(".changes")).to_be_visible()
    tab.get_by_label("As of").focus()
    held, is_slow = [], True

    def hold(route, _):
        return held.append(route) if is_slow else route.fallback()

    with intercepting(tab, "detect_conflicts", hold):
        tab.reload()
        tab.locator("#new-observation").fill("Climbs")
        is_slow = False
        for route in held:
            route.fallback()
        expect(tab.locator(".changes")).to_be_visible()
    expect(tab.locator("#new-observation")).to_be_focused()
