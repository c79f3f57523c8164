"""The login page in Chromium, which enforces the cookie and content policies."""

import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import httpx2
import pytest
from playwright.sync_api import expect

from mms.auth.oauth.logins import list_logins
from mms.times import now
from tests.oauth.flows import PASSWORD, USER, VERIFIER, authorization, query_of
from tests.oauth.process import run_server
from tests.support.browser import open_browser

HOSTILE_NAME = '<script>document.title="owned"</script>"><img src=x>' + "W" * 40


class Callback(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Back at the client")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("browser")) as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        callback = f"http://127.0.0.1:{listener.server_port}/callback"
        metadata = {"client_name": HOSTILE_NAME, "redirect_uris": [callback]}
        yield httpx2.post(f"{server.issuer}/register", json=metadata).json()
        listener.shutdown()


@pytest.fixture
def state():
    return secrets.token_hex(4)


@pytest.fixture
def page(browser, server, client, state):
    with browser.new_context(viewport={"width": 320, "height": 568}) as context:
        page = context.new_page()
        page.goto(f"{server.issuer}/authorize?{urlencode(authorization(client, state=state))}")
        yield page


def sign_in(page, password):
    page.get_by_label("Username").fill(USER)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def land(page, client):
    page.get_by_text("Back at the client").wait_for()
    assert page.url.startswith(client["redirect_uris"][0] + "?")
    return query_of(page.url)


def exchange(server, client, sent):
    fields = {
        "grant_type": "authorization_code",
        "client_id": client["client_id"],
        "redirect_uri": client["redirect_uris"][0],
        "code": sent["code"],
        "code_verifier": VERIFIER,
    }
    return httpx2.post(f"{server.issuer}/token", data=fields).json()


def test_a_wrong_password_then_the_right_one_lands_on_the_callback(page, server, client, state):
    sign_in(page, "wrong")
    assert page.get_by_role("alert").inner_text() == "The username or password is wrong."
    assert page.get_by_label("Username").input_value() == USER
    assert page.get_by_label("Password").input_value() == ""
    expect(page.get_by_label("Password")).to_be_focused()
    for seen in page.get_by_role("alert"), page.get_by_label("Password"):
        expect(seen).to_be_in_viewport(ratio=1)
    retried = page.url

    sign_in(page, PASSWORD)
    sent = land(page, client)
    assert (sent["state"], sent["iss"]) == (state, server.issuer)
    assert exchange(server, client, sent)["access_token"]

    for return_to_it in page.go_back, lambda: page.goto(retried):
        return_to_it()
        assert page.get_by_role("heading").inner_text() == "This link was already used"
        assert "You signed in and allowed" in page.inner_text("main")


def test_two_taps_on_the_button_make_one_read_only_login(page, server, client):
    before = list_logins(server.store, now())
    page.get_by_label("only read").check()
    page.get_by_label("Username").fill(f"{USER} ")
    page.get_by_label("Password").fill(PASSWORD)
    # The first tap reaches the server, but the second makes the browser drop its answer.
    page.route("**/authorize?*", lambda route: route.fulfill(status=204), times=1)
    with page.expect_response("**/authorize?*") as first:
        page.get_by_role("button", name="Sign in").click()
    dropped = page.request.fetch(first.value.request, max_redirects=0)
    page.get_by_role("button", name="Sign in").click()
    assert exchange(server, client, land(page, client))["access_token"]
    assert exchange(server, client, query_of(dropped.headers["location"]))["error"]
    assert [it.read_only for it in list_logins(server.store, now())[len(before) :]] == [True]


def test_deny_works_with_the_fields_empty(page, client, state):
    page.get_by_role("button", name="Deny").click()
    sent = land(page, client)
    assert (sent["error"], sent["state"]) == ("access_denied", state)
    assert "code" not in sent


def test_a_name_is_only_text_and_the_page_fits_a_phone_in_light_and_dark(page):
    assert HOSTILE_NAME in page.locator("#client").inner_text()
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds[0] != backgrounds[1]  # so the content policy let the style through
