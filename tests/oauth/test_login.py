import unicodedata

import trio

from mms.auth.oauth import throttle
from tests.oauth.flows import CALLBACK, PASSWORD, USER, query_of, ticket_of
from tests.oauth.site import ISSUER, MINUTE, SECOND, HandClock, open_site


def forwarded(addresses):
    return {"X-Forwarded-For": addresses}


async def fail(site, page, times, headers=None):
    for _ in range(times):
        assert (await site.submit(page, headers, password="wrong")).status_code == 403


async def test_the_page_is_locked_down_but_lets_redirects_and_popups_work(site, client):
    form = await site.open_form(client)
    for page in (form, await site.open_form(client, client_id="gone")):
        assert page.headers["cache-control"] == "no-store"
        assert page.headers["x-frame-options"] == "DENY"
        assert page.headers["x-content-type-options"] == "nosniff"
        assert page.headers["referrer-policy"] == "same-origin"
        policy = page.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; base-uri 'none'; frame-ancestors 'none';")
        assert "form-action" not in policy
        assert "cross-origin-opener-policy" not in page.headers
    assert form.headers["set-cookie"].endswith("; HttpOnly; SameSite=Lax; Secure")


async def test_the_page_says_who_gets_access(site):
    for uri, shown, is_local in (
        ("https://Claude.AI.evil.example:8443/claude.ai", "claude.ai.evil.example", False),
        ("http://localhost:1/cb", "localhost", True),
        ("http://[::1]/cb", "[::1]", True),
        ("cursor://anysphere.cursor-mcp/oauth", "cursor://anysphere.cursor-mcp", True),
        ("com.example.app:/cb?x", "com.example.app:/cb", True),
        ("app://<b>/x", "app://&lt;b&gt;", True),
    ):
        page = (await site.open_form(await site.register(redirect_uris=[uri]))).text
        assert f'<p id="destination">{shown}</p>' in page
        assert ("a program on this device" in page) == is_local
        assert "read, change and delete everything" in page


async def test_an_invalid_request_gets_a_page_and_never_a_redirect(site, client):
    for changes in (
        {"redirect_uri": "https://evil.example/callback"},
        {"redirect_uri": CALLBACK + "?x"},
        {"response_type": "token"},
        {"response_type": "Phone our helpline"},
        {"response_type": '"é'},
        {"response_type": None},
        {"client_id": None},
        {"state": ["one", "two"]},
    ):
        page = await site.open_form(client, **changes)
        assert page.status_code == 400, changes
        assert "location" not in page.headers
        assert "<form" not in page.text
        assert "helpline" not in page.text
    assert (await site.http.get("/authorize?state=%ff")).status_code == 400
    assert "Remove the connector" in (await site.open_form(client, client_id="gone")).text


async def test_the_longest_query_fits_in_the_form_and_a_longer_one_is_refused(site, client):
    state = "/" * 2600
    redirect = await site.submit(await site.open_form(client, state=state))
    assert query_of(redirect.headers["location"])["state"] == state
    assert (await site.open_form(client, state="x" * 8192)).status_code == 414


async def test_deny_needs_no_password_and_gives_no_code(site, client):
    page = await site.open_form(client, state="s")
    for password in ("", PASSWORD):
        redirect = await site.submit(page, decision="deny", password=password)
        assert redirect.status_code == 303
        sent = query_of(redirect.headers["location"])
        assert (sent["error"], sent["state"], sent["iss"]) == ("access_denied", "s", ISSUER)
    assert site.count("code") == 0


async def test_wrong_credentials_get_the_form_again_with_one_message(site, client):
    page = await site.open_form(client)
    for wrong in ({"username": "bob"}, {"password": "hunter2"}, {"username": "", "password": ""}):
        page = await site.submit(page, **wrong)
        assert page.status_code == 403
        assert "The username or password is wrong." in page.text
        assert "hunter2" not in page.text
        assert PASSWORD not in page.text
    assert (await site.submit(page, username=USER + PASSWORD, password="")).status_code == 403
    decomposed = unicodedata.normalize("NFD", PASSWORD)
    assert (await site.submit(page, password=decomposed)).status_code == 303


async def test_a_form_works_only_with_its_own_cookie_and_ticket(site, client):
    page = await site.open_form(client)
    expires_at, query, signature = ticket_of(page).split(".")
    other_query = ticket_of(await site.open_form(client)).split(".")[1]
    for forged in ("", "é", f"9{expires_at}.{query}.{signature}"):
        assert (await site.submit(page, ticket=forged)).status_code == 403
    forged = f"{expires_at}.{other_query}.{signature}"
    assert (await site.submit(page, ticket=forged)).status_code == 403

    site.http.cookies.clear()
    without = await site.submit(page)
    assert (without.status_code, "Allow cookies" in without.text) == (403, True)
    assert (await site.submit(page, decision="deny")).status_code == 403
    await site.open_form(client)
    assert (await site.submit(page)).status_code == 403
    assert site.count("code") == 0


async def test_forms_in_two_tabs_both_work_among_other_cookies(site, client):
    tabs = [await site.open_form(client), await site.open_form(client)]
    cookies = f'odd={{"a b":1}}; x_mms_login={"x" * 43}; mms_login={site.http.cookies["mms_login"]}'
    for page in tabs:
        assert (await site.submit(page, {"Cookie": cookies, "Origin": "null"})).status_code == 303


async def test_an_expired_form_is_refused_and_offered_afresh(site, client):
    page = await site.open_form(client)
    site.clock.now += 10 * MINUTE
    again = await site.submit(page)
    assert (again.status_code, site.count("code")) == (400, 0)
    assert (await site.submit(again)).status_code == 303


async def test_a_failing_source_waits_twice_as_long_each_time(site, client):
    page = await site.open_form(client)
    await fail(site, page, 4)
    for seconds in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900):
        await fail(site, page, 1)
        refused = await site.submit(page)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, str(seconds))
        site.clock.now += seconds * SECOND
        page = await site.open_form(client)
    assert (await site.submit(page)).status_code == 303
    await fail(site, await site.open_form(client), 5)


async def test_parallel_guesses_do_not_outrun_the_throttle(site, client):
    page = await site.open_form(client)
    statuses = []

    async def guess():
        statuses.append((await site.submit(page, password="wrong")).status_code)

    async with trio.open_nursery() as nursery:
        for _ in range(12):
            nursery.start_soon(guess)
    assert sorted(statuses) == [403] * 5 + [429] * 7


async def test_behind_a_local_proxy_the_source_is_the_last_forwarded_address(site, client):
    page = await site.open_form(client)
    await fail(site, page, 5, forwarded("192.0.2.9, 192.0.2.1"))
    assert (await site.submit(page, forwarded("192.0.2.8, 192.0.2.1"))).status_code == 429
    assert (await site.submit(page, forwarded("192.0.2.1, 192.0.2.2"))).status_code == 303


async def test_a_remote_peer_cannot_choose_its_source(store):
    async with open_site(store, peer="192.0.2.1") as site:
        page = await site.open_form(await site.register())
        await fail(site, page, 5)
        assert (await site.submit(page, forwarded("192.0.2.2"))).status_code == 429


async def test_thirty_failures_a_minute_stop_logins_but_not_tokens(site, client):
    tokens, page = await site.sign_in(client), await site.open_form(client)
    for number in range(30):
        await fail(site, page, 1, forwarded(f"192.0.2.{number}"))
    refused = await site.submit(page)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "60")
    assert await site.login_of(await site.refresh(client, tokens))
    site.clock.now += MINUTE
    assert (await site.submit(page)).status_code == 303


def test_the_table_of_sources_is_bounded(monkeypatch):
    monkeypatch.setattr(throttle, "SOURCES", 2)
    logins = throttle.LoginThrottle(HandClock())
    for source in "aaaaabbbbbccccc":
        logins.note_failure(source)
    assert [logins.wait(source) for source in "abc"] == [0, 1, 1]


def test_a_clock_set_back_does_not_lock_the_owner_out():
    clock = HandClock()
    logins = throttle.LoginThrottle(clock)
    for _ in range(30):
        logins.note_failure("a")
    clock.now -= 600 * MINUTE
    assert logins.wait("a") == 0
