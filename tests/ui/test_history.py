"""History: what it says, Undo, and Forget."""

import json
from types import SimpleNamespace

from playwright.sync_api import expect

from mms.api.service import _erase
from tests.support.files import contents_of
from tests.support.graphs import entity, relation
from tests.support.process import run_mms
from tests.ui.launching import entity_route
from tests.ui.steps import (
    add,
    confirm,
    create,
    delete,
    facts,
    go,
    intercepting,
    press,
    reword,
    stored,
    undo,
    visit,
    wait_for_any,
)


def forget_line(tab, text):
    press(tab.locator("del", has_text=text).first, "Forget…")


def files_holding(memory, text):
    return [name for name, it in contents_of(memory.parent).items() if text.encode() in it]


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
    expect(tab.locator("dialog")).to_be_visible()
    tab.keyboard.press("Enter")  # the focus starts on Cancel
    expect(tab.locator("dialog")).to_have_count(0)
    assert stored(assistant, "Diary")
    press(tab.locator(".title"), "Forget…")
    press(tab, "Forget permanently")
    expect(tab.locator("h1")).to_have_text("Overview")
    expect(tab.locator("#toast")).not_to_contain_text("Undo")
    assert "Private" not in json.dumps(assistant.call("read_history"))


def test_a_deleted_fact_is_erased_from_the_files_after_a_rename_and_a_merge(tab, assistant, memory):
    create(assistant, "Vault", "Code is quokka7731", "Is locked")
    create(assistant, "Strongroom")
    delete(assistant, "Vault", "Code is quokka7731")
    assistant.call("update_entities", name="Vault", newName="Safe")
    assistant.call("merge_entities", sourceName="Safe", targetName="Strongroom")
    assert files_holding(memory, "quokka7731")
    go(tab, "#/history")
    forget_line(tab, "quokka7731")
    confirm(tab, "Forget permanently")
    expect(tab.locator("#toast")).to_have_text("Forgotten.")
    expect(tab.locator("main")).not_to_contain_text("quokka")
    assert files_holding(memory, "quokka7731") == []
    assert stored(assistant, "Strongroom")["observations"] == ["Is locked"]


def test_an_old_wording_goes_alone_and_a_living_fact_is_announced(tab, assistant):
    create(assistant, "Router", "Password is numbat55", "Sits in the hall")
    delete(assistant, "Router", "Sits in the hall")
    add(assistant, "Router", "Sits in the hall")
    visit(tab, "Router")
    reword(tab, "Has a password", "It was wrong")
    confirm(tab, "Save")
    forget_line(tab, "numbat55")
    expect(tab.locator("dialog .listed")).to_have_text(["Password is numbat55"])
    expect(tab.locator("dialog h3")).to_have_text(["From history"])
    confirm(tab, "Forget permanently")
    expect(tab.locator("main")).not_to_contain_text("numbat55")
    expect(facts(tab)).to_have_text(["Has a password", "Sits in the hall"])

    forget_line(tab, "Sits in the hall")
    expect(tab.locator("dialog .banner")).to_have_text("What is held as true nowSits in the hall")
    delete(assistant, "Router", "Sits in the hall", permanent=True)
    press(tab, "Forget permanently")
    expect(tab.get_by_role("alert")).to_contain_text("Nothing was erased")
    confirm(tab, "Cancel")


def test_forgetting_names_the_copies_left_and_bytes_left_are_a_failure(
    tab, assistant, memory, tmp_path
):
    create(assistant, "Attic", "Key is under the wombat")
    assert run_mms("backup", tmp_path / "kept.db", "--memory", memory).returncode == 0
    visit(tab, "Attic")
    press(tab.locator(".title"), "Forget…")

    def as_if_busy(route, arguments):
        if arguments.get("preview"):
            return route.fallback()
        reply = route.fetch().json()
        result = reply["result"]["structuredContent"]
        backend = SimpleNamespace(erase=lambda _: ["the WAL"])
        forgotten = SimpleNamespace(was_asked=lambda: True, repeat=None)
        result |= json.loads(_erase(backend, forgotten, json.dumps(result).encode()))
        return route.fulfill(json=reply)

    with intercepting(tab, "delete_entities", as_if_busy):
        press(tab, "Forget permanently")
        expect(tab.locator("dialog").get_by_role("alert")).to_contain_text(
            "not yet off the disk. Its text may remain in the WAL. Forget it again to be sure. "
            f"These copies were not touched and may still hold it: {tmp_path / 'kept.db'}"
        )
    (tmp_path / "kept.db").unlink()
    confirm(tab, "Forget permanently")
    expect(tab.locator("#toast")).to_have_text("Forgotten.")


def test_what_is_forgotten_leaves_drafts_and_earlier_views(tab, assistant):
    create(assistant, "Locker", "Opens with bilby42")
    go(tab, "#/history")
    expect(tab.locator("main")).to_contain_text("bilby42")
    visit(tab, "Locker")
    press(tab, "Edit this observation")
    press(tab.locator(".title"), "Forget…")
    held = []

    def hold(route, arguments):
        return route.fallback() if held else held.append(route)

    expect(tab.locator("dialog")).to_be_visible()
    with intercepting(tab, "delete_entities", hold):
        press(tab, "Forget permanently")
        expect(tab.locator("dialog").get_by_role("status")).to_have_text("Erasing…")
        expect(tab.get_by_role("button", name="Cancel").last).to_be_disabled()
        tab.keyboard.press("Escape")
        tab.keyboard.press("Escape")
        expect(tab.locator("dialog")).to_be_visible()
        wait_for_any(tab, held)
        held[0].fallback()
        expect(tab.locator("h1")).to_have_text("Overview")
    assert "bilby42" not in tab.content()

    # By an assistant this time. With History's load held up, only a kept view could be shown.
    create(assistant, "Shed", "Opens with dugong17")
    tab.go_back()
    expect(tab.locator("main")).to_contain_text("dugong17")
    assert "bilby42" not in tab.content()
    visit(tab, "Shed")
    press(tab, "Edit this observation")
    assistant.call("delete_entities", entityNames=["Shed"], permanent=True)
    expect(tab.locator("h1")).to_have_text("No entity “Shed”")
    assert "dugong17" not in tab.content()
    with intercepting(tab, "read_history", lambda route, _: None):
        tab.go_back()
        expect(tab.locator("main")).to_have_text("Loading…")
        go(tab, "#/search")


def test_forgetting_an_entity_lists_it_all_and_does_only_what_it_listed(tab, assistant):
    create(assistant, "Den", "Hides a key")
    create(assistant, "Lair", "Hides a map")
    visit(tab, "Den")
    press(tab.locator(".title"), "Forget…")
    expect(tab.locator("dialog li")).to_have_text(["Den", "Hides a key"])
    assistant.call("merge_entities", sourceName="Den", targetName="Lair")
    press(tab, "Forget permanently")
    expect(tab.locator("dialog").get_by_role("alert")).to_contain_text("Nothing was erased")
    confirm(tab, "Cancel")
    expect(tab.locator("h1")).to_have_text("Lair")
    press(tab.locator(".title"), "Forget…")
    expect(tab.locator("dialog li")).to_have_text(["Den", "Lair", "Hides a key", "Hides a map"])
    confirm(tab, "Cancel")

    assistant.call("update_entities", name="Lair", aliases=[])
    go(tab, entity_route("Den"))
    expect(tab.locator("h1")).to_have_text("No entity “Den”")
    press(tab.locator(".title"), "Forget…")
    expect(tab.locator("dialog")).to_contain_text("Only the name “Den” is erased")
    confirm(tab, "Cancel")


def test_back_shows_no_forgotten_query_or_name(tab, assistant):
    create(assistant, "Potoroo", "Opens with quoll88", "Opens with bettong9")
    tab.locator("#query").fill("quoll88")
    tab.locator(".hits a.name", has_text="Potoroo").click()
    press(tab.locator("li.found"), "Edit this observation")
    press(tab.locator(".editor"), "Forget…")
    confirm(tab, "Forget permanently")
    expect(facts(tab)).to_have_text(["Opens with bettong9"])
    assert "quoll88" not in tab.url
    tab.go_back()
    expect(tab.locator("h1")).to_have_text("Search")
    expect(tab.locator("#query")).to_have_value("")
    assert "quoll88" not in tab.url + tab.content()

    visit(tab, "Potoroo")
    press(tab, "Edit this observation")
    delete(assistant, "Potoroo", "Opens with bettong9", permanent=True)
    expect(tab.locator(".editor")).to_have_count(0)

    go(tab, entity_route("Potoroo") + "&asOf=")
    press(tab.locator(".title"), "Forget…")
    confirm(tab, "Forget permanently")
    expect(tab.locator("h1")).to_have_text("Overview")
    tab.evaluate("history.back(), new Promise((done) => addEventListener('popstate', done))")
    expect(tab.locator("h1")).to_have_text("Overview")
    assert "Potoroo" not in tab.url + tab.content()


def test_history_says_what_was_deleted_or_merged_and_helps_a_refused_undo(tab, assistant):
    made = assistant.call("create_entities", entities=[entity("Moth")])["changeId"]
    add(assistant, "Moth", "Likes lamps")
    for name in ("Gnat", "Midge", "Mite"):
        create(assistant, name, "Is small")
        assistant.call("create_relations", relations=[relation("First", "swats", name)])
    assistant.call("merge_entities", sourceName="Gnat", targetName="Midge")
    assistant.call("delete_entities", entityNames=["Mite"])
    go(tab, "#/history")
    expect(tab.locator(".changes strong")).to_contain_text(
        ["Deleted Mite", "Merged Gnat into Midge"]
    )
    latest = tab.locator(".changes > li").first
    expect(latest).not_to_contain_text("First")
    press(latest, "Show its edits")
    expect(latest).to_contain_text("Is small")

    tab.get_by_label(f"Undo change {made}", exact=True).click()
    expect(tab.locator("#toast p")).to_have_text(
        f"Nothing was undone, because later changes build on it: #{made + 1}."
    )
    undo(tab, "Undo those too…")
    expect(tab.locator("dialog li").first).to_have_text(f"#{made + 1} Added “Likes lamps”")
    confirm(tab, "Undo them all")
    assert stored(assistant, "Moth") is None


def test_a_source_or_tag_that_was_edited_out_is_forgotten_alone(tab, assistant, memory):
    create(assistant, "Modem", "Is white", "Hums", source="key=wallaby31", tags=["home"])
    visit(tab, "Modem")
    for row, label in (0, "Source"), (0, "Tags"), (1, "Source"):
        edit = tab.locator(".observations > li").nth(row).get_by_label("Edit this observation")
        edit.click()
        tab.get_by_label(label).fill("")
        press(tab, "Save")
        expect(edit).to_be_focused()
    press(tab, "Forget “home”…")
    expect(tab.locator("#toast")).to_contain_text("Nothing was erased. A fact of this entity still")
    press(tab.locator(".changes > li").first, "Forget “key=wallaby31”…")
    expect(tab.locator("dialog li")).to_have_text(["key=wallaby31"])
    confirm(tab, "Forget permanently")
    assert files_holding(memory, "wallaby31") == []
    assert stored(assistant, "Modem")["observations"] == ["Is white", "Hums"]
