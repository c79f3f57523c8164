"""A memory that takes many pages: all is within reach, and the user's place is kept."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.graphs import entity, relation
from tests.support.process import Process
from tests.ui.launching import launch, open_tab
from tests.ui.steps import create, facts, go, press

NOTES = [f"Note{n} {'y' * 100}" for n in range(1200)]
NOTES[600] = "Had lunch with José"
SPOKES = [f"Spoke {n} {'x' * 100}" for n in range(1251)]


@pytest.fixture(scope="module")
def tab(context, tmp_path_factory):
    memory = tmp_path_factory.mktemp("large") / "large.db"
    with Process(memory) as assistant:
        create(assistant, "Hub", *NOTES, type="hub")
        spokes = [entity(it, "Turns") for it in SPOKES]
        spokes[0]["entityType"] = "Person"
        rare = [entity(f"Rare {n}", type=f"type {n:03}") for n in range(210)]
        assistant.call("create_entities", entities=[*spokes, *rare])
        links = [relation("Hub", "has", it) for it in SPOKES]
        assistant.call(
            "create_relations", relations=[*links, relation(SPOKES[-1], "has", "Rare 0")]
        )
        aliases = [f"Alias {n} {'z' * 1000}" for n in range(250)]
        assistant.call("update_entities", name="Hub", aliases=aliases)
    with launch(memory, "--no-browser") as ui, open_tab(context, ui.link) as tab:
        expect(tab.locator(".changes > li")).to_have_count(4)
        yield tab


def test_a_hit_opens_in_view_and_long_lists_hold_all(tab):
    go(tab, "#/search?q=lunch")
    tab.locator(".hits a.name").click()
    expect(tab.locator(".found mark")).to_have_text("lunch")
    expect(tab.locator(".found")).to_be_in_viewport()
    expect(tab.locator(".facts h2")).to_have_text("Observations 1,200")
    expect(tab.locator(".lede")).to_contain_text("and 242 more")
    expect(facts(tab).nth(1)).to_have_text(NOTES[-1])
    box = tab.get_by_label("Filter observations")
    box.fill("jose")
    box.press("Escape")
    expect(box).to_have_value("jose")
    expect(facts(tab)).to_have_text([NOTES[600]])
    tab.reload()
    expect(box).to_have_value("jose")
    box.fill("")
    press(tab, "Newest first ⇅")
    tab.locator("#new-observation").fill("The very latest")
    tab.keyboard.press("Enter")
    expect(facts(tab).last).to_have_text("The very latest")

    expect(tab.locator(".spoke")).to_have_count(7)
    tab.locator(".bundle").get_by_text("1,245 more", exact=True).click()
    expect(tab.locator("#relations")).to_contain_text("Only outgoing: has")
    tab.get_by_label("Filter relations").fill("spoke 1000")
    tab.locator(".relations a").click()
    tab.get_by_label("Undo change 2").click()
    expect(tab.locator("dialog")).to_contain_text(re.compile("It touched .* and others"))


def test_search_keeps_its_place_and_its_counts_agree(tab):
    hits = tab.locator(".hits a.name")
    go(tab, "#/")
    tab.get_by_role("link", name="person 1,251").click()
    expect(tab.locator("h1")).to_have_text("1,251 matches")
    expect(tab.get_by_label("Type").locator("option")).to_have_count(213)
    press(tab, "Show more")
    hits.nth(45).focus()
    scroll = tab.evaluate("scrollY")
    assert scroll > 2000

    def expect_the_same_place():
        expect(hits.nth(45)).to_be_focused()
        expect(hits).to_have_count(60)
        expect(tab.get_by_label("Type")).to_have_value("person")
        assert tab.evaluate("scrollY") == scroll

    tab.reload()
    expect_the_same_place()
    tab.keyboard.press("Enter")
    expect(facts(tab)).to_have_text(["Turns"])
    tab.reload()
    expect(facts(tab)).to_have_text(["Turns"])
    tab.go_back()
    expect_the_same_place()

    tab.keyboard.type("/")
    tab.keyboard.insert_text("turns")
    expect(hits).to_have_count(20)
    assert tab.evaluate("scrollY") == 0


def test_the_graph_starts_from_one_entity_and_grows(tab):
    nodes = tab.locator(".node")
    go(tab, "#/graph")
    tab.get_by_label("Start from").fill("Rare 0")
    press(tab, "Draw")
    expect(nodes).to_have_count(2)
    for name, count in [(SPOKES[-1], 3), ("Hub", 28), ("Hub", 53)]:
        tab.get_by_label(f"{name} (").press("Enter")
        expect(nodes).to_have_count(count)
    expect(tab.locator(".narrowed")).to_contain_text("Open Hub, which has 1,200 more.")
