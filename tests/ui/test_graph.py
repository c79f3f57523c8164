"""The picture of a graph that is small enough to draw whole."""

import math

import pytest
from playwright.sync_api import expect

from tests.support.graphs import entity, relation
from tests.ui.steps import (
    create,
    go,
    press,
)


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


def test_two_fingers_zoom(tab, context, assistant):
    create(assistant, "Pinched")
    go(tab, "#/graph")
    dots = [
        tab.get_by_label(f"{it} (person)").locator("circle").last for it in ("First", "Pinched")
    ]

    def distance():
        tab.evaluate("new Promise(requestAnimationFrame)")
        return math.dist(*((box["x"], box["y"]) for box in (it.bounding_box() for it in dots)))

    before = distance()
    screen = context.new_cdp_session(tab)
    for type, reach in [("touchStart", 50), ("touchMove", 75), ("touchMove", 100)]:
        fingers = [{"x": 500 + side * reach, "y": 400, "id": side + 1} for side in (-1, 1)]
        screen.send("Input.dispatchTouchEvent", {"type": type, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert distance() == pytest.approx(2 * before, rel=0.1)
