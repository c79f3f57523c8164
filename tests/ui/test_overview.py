"""The first page: the briefing, and how a memory begins."""

import os
import socket

import pytest
from playwright.sync_api import expect

from tests.support.process import run_mms
from tests.ui.launching import launch_with_browser, open_tab
from tests.ui.steps import add, confirm, create, go, press, stored


def test_the_briefing_can_be_pinned_and_ticked_off(tab, assistant):
    create(assistant, "Odile", "Prefers trains", tags=["travel"])
    add(assistant, "Odile", "Book the dentist", tags=["todo"])
    go(tab, "#/entity")  # with no name, it is about nothing
    expect(tab.locator("h1")).to_have_text("Overview")
    press(tab, "Choose your entity…")
    tab.get_by_label("Name").fill("Odile")
    confirm(tab, "That is me")
    press(tab.locator(".owner li", has_text="Prefers trains"), "Pin this")
    expect(tab.locator(".pinned li")).to_contain_text(["Odile: Prefers trains"])
    assert stored(assistant, "me")["observationDetails"][0]["tags"] == ["travel", "pinned"]
    press(tab, "Unpin this")
    expect(tab.locator(".pinned")).to_have_count(0)

    press(tab.locator(".agenda li", has_text="dentist"), "Tick this off")
    expect(tab.locator(".briefing")).not_to_contain_text("dentist")
    odile = stored(assistant, "Odile")
    assert odile["observationDetails"][0]["tags"] == ["travel"]
    assert [it["content"] for it in odile["pastObservations"]] == ["Book the dentist"]


@pytest.mark.skipif(os.name == "nt", reason="the browser here is a sh script")
def test_a_launch_opens_a_missing_memory_on_how_to_begin(context, tmp_path):
    """From the command, by its ticket, to a browser's page; and on to an import and its Undo."""
    folder, notes = tmp_path / "memories", tmp_path / "Garden.md"
    folder.mkdir()
    notes.write_text("# Garden\n\n- Faces south\n")
    memory = folder / "new.db"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        launch_with_browser(memory, tmp_path, "--port", str(port)) as (_, address),
        open_tab(context, address) as tab,
    ):
        expect(tab.locator("h1")).to_have_text("There is no memory here yet")
        expect(tab.locator("code").first).to_have_text(f"mms setup --memory {memory}")
        assert tab.url == f"http://127.0.0.1:{port}/#/"
        assert list(folder.iterdir()) == []

        assert run_mms("import", notes, "--memory", memory).returncode == 0
        expect(tab.locator(".briefing")).to_contain_text("Garden")
        assert tab.title() == "Overview · new · mms"
        tab.get_by_label("Undo change").click()
        expect(tab.locator("dialog")).to_contain_text("Undo all of this import?It touched “Garden”")
        confirm(tab, "Undo it all")
        expect(tab.locator("h1")).to_have_text("Nothing is remembered yet")
