"""Search, and its filters."""

from playwright.sync_api import expect

from tests.support.graphs import entity
from tests.ui.steps import create, go, press


def test_search_and_its_filters_follow_writes(tab, assistant):
    go(tab, "#/search?q=plods")
    expect(tab.locator("h1")).to_have_text("0 matches")
    assistant.call("create_entities", entities=[entity("Shelly", "Plods", type="tortoise")])
    expect(tab.locator(".hits a.name")).to_have_text(["Shelly"])
    expect(tab.get_by_label("Type")).to_contain_text("tortoise")


def test_a_filter_that_leaves_nothing_can_be_dropped(tab, assistant):
    create(assistant, "Hanako", "東京に住んでいる", "Met José")
    hits = tab.locator(".hits a.name")
    go(tab, "#/search?q=Hanako&type=planet")
    expect(tab.locator(".nothing")).to_have_text(
        "Nothing matches with this filter.Drop this filter"
    )
    press(tab, "Drop this filter")
    expect(hits).to_have_text(["Hanako"])
    expect(tab.get_by_label("Type")).to_have_value("")
    go(tab, "#/search?q=Hanako&since=someday")
    expect(tab.locator(".nothing")).to_contain_text("“someday” is not a date")
    press(tab, "Search any time")
    expect(hits).to_have_text(["Hanako"])

    tab.locator("#query").fill("jose 東京に住む")
    marks = tab.locator(".hits > li", has_text="Hanako").locator("mark")
    expect(marks).to_have_count(3)
    assert set(marks.all_text_contents()) == {"José", "東京", "住"}
    tab.keyboard.press("Escape")
    expect(tab.locator("main")).to_be_focused()
    expect(tab.locator("#query")).to_have_value("jose 東京に住む")
