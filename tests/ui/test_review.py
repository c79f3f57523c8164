"""The review queue."""

import re

from playwright.sync_api import expect

from tests.support.graphs import entity
from tests.support.process import Process
from tests.ui.launching import launch, open_tab
from tests.ui.steps import add, create, go, intercepting, press, stored


def test_the_queue_goes_by_date_and_can_be_emptied(context, tmp_path):
    with (
        Process(tmp_path / "untidy.db") as assistant,
        launch(tmp_path / "untidy.db", "--no-browser") as ui,
        open_tab(context, ui.link) as tab,
    ):
        expect(tab.locator("h1")).to_have_text("Nothing is remembered yet")
        # The merge puts the older fact after the newer.
        create(assistant, "K", "Status: open", validFrom="2020-01-01")
        create(assistant, "Kim", "Status: closed", validFrom="2024-05-01")
        assistant.call("merge_entities", sourceName="K", targetName="Kim")
        create(assistant, "Lee", "Likes tea", "Dislikes tea", "Allergic to nuts")
        add(assistant, "Lee", "Is allergic to nuts", "On holiday until 2021-03-14")
        create(assistant, "Max", "On leave until 2021-04-15")
        for name, type in [
            ("Big Co", "firm"),
            ("big-co", "firm"),
            ("Mars", "planet"),
            ("MARS", "bar"),
        ]:
            create(assistant, name, type=type)
        many = [entity(f"Jay{'-' * length}Kay") for length in range(21)]
        assistant.call("create_entities", entities=many)
        go(tab, "#/conflicts")

        def card(text):
            return tab.locator(".conflicts > li", has_text=text)

        expect(card("Status").locator(".side")).to_contain_text(
            ["older · 1 Jan 2020Status: open", "newer · 1 May 2024Status: closed"]
        )
        expect(card("MARS").locator(".chip")).to_have_text(["planet", "bar"])
        tab.set_viewport_size({"width": 340, "height": 700})
        assert card("Status").locator(".side p").first.bounding_box()["width"] > 240

        for text, answer in [
            ("Status", "The newer replaces it"),
            ("Dislikes tea", "Both are right"),
            ("On holiday", "It is over"),
            ("On leave", "Still true"),
            ("big-co", "Merge “big-co” into this"),
            ("MARS", "They are different"),
            ("JayKay", "They are different"),
        ]:
            press(card(text), answer)
            expect(card(text)).to_have_count(0)
        press(tab.locator(".side", has_text="Is allergic"), "Delete this one")
        expect(tab.locator("main")).to_contain_text("Nothing is left to review.")

        assert assistant.call("detect_conflicts") == {"conflicts": []}
        kim, lee = stored(assistant, "Kim"), stored(assistant, "Lee")
        assert kim["observations"] == ["Status: closed"]
        assert kim["pastObservations"][0]["validUntil"] == "2024-04-30"
        assert lee["observations"] == ["Likes tea", "Dislikes tea", "Allergic to nuts"]
        assert stored(assistant, "Big Co")["aliases"] == ["big-co"]


def test_conflicts_are_shown_as_they_arrive(tab, assistant):
    create(assistant, "Lee", "Likes rain", "Dislikes rain")

    def as_if_large(route, arguments):
        if "cursor" not in arguments:
            reply = route.fetch().json()
            reply["result"]["structuredContent"]["nextCursor"] = "never answered"
            route.fulfill(json=reply)

    go(tab, "#/search")
    with intercepting(tab, "detect_conflicts", as_if_large):
        go(tab, "#/conflicts")
        expect(tab.locator("main")).to_contain_text(re.compile("Dislikes rain.*Reading on…"))
        go(tab, "#/search")
