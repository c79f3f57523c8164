"""What a user does in the tab, and what an assistant does beside it."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.graphs import entity
from tests.ui.launching import entity_route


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


def wait_for_keys(tab):
    """A live refresh can show a dialog's change while the dialog is open and has the keyboard."""
    expect(tab.locator("dialog")).to_have_count(0)


def undo_by_key(tab):
    wait_for_keys(tab)
    expect(tab.locator("#toast")).to_contain_text("Undo")
    tab.keyboard.type("u")


def undo(tab, label="Undo"):
    press(tab.locator("#toast"), label)


def facts(tab):
    return tab.locator(".observations > li > div > p")


def stored(assistant, name):
    found = assistant.call("open_nodes", names=[name], details=True)["entities"]
    return found[0] if found else None


def add(assistant, name, *contents, **more):
    item = {"entityName": name, "contents": contents, **more}
    assistant.call("add_observations", observations=[item])


def create(assistant, name, *contents, **more):
    assistant.call("create_entities", entities=[entity(name, *contents, **more)])


def delete(assistant, name, *contents, **more):
    deletions = [{"entityName": name, "observations": contents}]
    assistant.call("delete_observations", deletions=deletions, **more)


def confirm(tab, label):
    press(tab.locator("dialog"), label)
    expect(tab.locator("dialog")).to_have_count(0)


def reword(tab, text, why):
    """Edit the first observation."""
    press(tab.locator(".observations > li").first, "Edit this observation")
    tab.get_by_label("Observation", exact=True).fill(text)
    press(tab, "Save")
    tab.get_by_label(why).check()


def wait_for_any(tab, held):
    """Intercepted calls are handed over only while Playwright waits."""
    while not held:
        tab.wait_for_timeout(10)


@contextmanager
def intercepting(tab, tool, handle):
    """Hand each call of `tool` to `handle(route, arguments)`."""

    def choose(route):
        if route.request.headers.get("mcp-name") == tool:
            handle(route, route.request.post_data_json["params"]["arguments"])
        else:
            route.fallback()

    tab.route("**/mcp", choose)
    try:
        yield
    finally:
        tab.unroute_all(behavior="ignoreErrors")
