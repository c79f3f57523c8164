"""One browser, memory and tab for all. `assistant` is another process on the same memory."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_browser
from tests.support.graphs import entity
from tests.support.process import Process
from tests.ui.launching import launch, open_tab
from tests.ui.steps import wait_for_keys

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def memory(tmp_path_factory):
    return tmp_path_factory.mktemp("page") / "memory.db"


@pytest.fixture(scope="package")
def assistant(memory):
    with Process(memory) as process:
        process.call("create_entities", entities=[entity("First", "Older than all the rest")])
        yield process


@pytest.fixture(scope="package")
def ui(assistant, memory):
    with launch(memory, "--no-browser") as process:
        yield process


@pytest.fixture(scope="package")
def context(browser):
    # Animations would cost more than all the rest.
    options = {"viewport": {"width": 1000, "height": 700}, "reduced_motion": "reduce"}
    with browser.new_context(locale="en-GB", **options) as context:
        yield context


@pytest.fixture(scope="package")
def shared_tab(context, ui):
    with open_tab(context, ui.link) as tab:
        expect(tab.locator("h1")).to_have_text("Overview")
        yield tab


@pytest.fixture
def tab(shared_tab):
    """Tests run in any order, so none may meet the query, dialog or toast of the last."""
    shared_tab.evaluate("""() => {
        location.hash = `#/search?visit=${crypto.randomUUID()}`;
        document.querySelector("#toast [aria-label=Dismiss]")?.click();
    }""")
    expect(shared_tab.locator("h1")).to_have_text("Search")
    wait_for_keys(shared_tab)
    return shared_tab
