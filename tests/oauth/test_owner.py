"""The login page as an owner meets it: twice, late, after a typo, or with no link at all."""

import logging
from pathlib import Path

import pytest
import trio.testing

from mms.auth.oauth import records
from mms.auth.oauth.logins import list_logins
from mms.auth.oauth.settings import OAuthSettings
from mms.errors import UsageError
from tests.oauth.flows import PASSWORD, USER, query_of, refusal
from tests.oauth.site import HOUR, ISSUER, MINUTE, open_site

USED = "This link was already used"


def code_in(redirect):
    return query_of(redirect.headers["location"])["code"]


def logins(site):
    return list_logins(site.store, site.clock.now)


@pytest.mark.parametrize(("decision", "told"), [("allow", "and allowed"), ("deny", "You denied")])
async def test_a_link_works_once_even_across_a_restart(store, decision, told):
    async with open_site(store) as site:
        client = await site.register()
        form = await site.open_form(client)
        redirect = await site.submit(form, decision=decision)
        if decision == "allow":
            await site.exchange(client, code_in(redirect))
        opposite = "deny" if decision == "allow" else "allow"
        pages = [await site.submit(form, decision=opposite), await site.submit(form)]
        pages.append(await site.submit(form, password="wrong"))
    async with open_site(store) as site:
        for page in *pages, await site.http.get(form.url):
            assert page.status_code == 400
            assert all(words in page.text for words in (USED, told, "connect again from the app"))
            assert "<form" not in page.text
        assert site.count("family") == (decision == "allow")


@pytest.mark.parametrize("first", [0, 1])
async def test_a_double_tap_is_one_login_whichever_redirect_arrives(site, client, first):
    form = await site.open_form(client)
    codes = [code_in(await site.submit(form)) for _ in range(2)]
    tokens = (await site.exchange(client, codes[first])).json()
    assert refusal(await site.exchange(client, codes[1 - first])) == (400, "invalid_grant")
    assert await site.login_of(tokens)
    assert site.count("family") == len(logins(site)) == 1


async def test_denials_cannot_make_an_allowed_link_work_again(site, client, monkeypatch):
    monkeypatch.setattr(records, "DECISIONS_OF_EACH_KIND", 2)
    allowed = await site.open_form(client)
    await site.submit(allowed)
    for _ in range(4):
        await site.submit(await site.open_form(client), decision="deny")
    assert site.count("decision") == 3
    assert USED in (await site.http.get(allowed.url)).text


async def test_denying_an_old_form_reaches_the_app_and_the_log(site, client, caplog):
    caplog.set_level(logging.INFO, "mms")
    form = await site.open_form(client)
    site.clock.now += HOUR
    redirect = await site.submit(form, decision="deny")
    assert query_of(redirect.headers["location"])["error"] == "access_denied"
    assert "Denied 'Example' access, for client.example." in caplog.text


async def test_a_form_from_before_a_restart_is_offered_afresh(store):
    async with open_site(store) as site:
        form, cookies = await site.open_form(await site.register()), site.http.cookies
    async with open_site(store) as site:
        site.http.cookies = cookies
        again = await site.submit(form)
        assert (again.status_code, site.count("code")) == (403, 0)
        assert (await site.submit(again)).status_code == 303


async def test_a_wrong_password_keeps_the_name_and_the_choice_of_rights(site, client):
    form = await site.open_form(client)
    again = await site.submit(form, username='a"<b>', password="wrong", rights="read")
    assert 'value="a&quot;&lt;b&gt;"' in again.text
    assert 'value="read" checked' in again.text
    assert (await site.submit(again, username=f"{USER} ")).status_code == 303


async def test_a_read_only_server_says_so_names_its_space_and_grants_no_more(store):
    async with open_site(store, read_only=True, space="<work>") as site:
        client = await site.register()
        form = await site.open_form(client)
        assert "Allow access to your “&lt;work&gt;” memory?" in form.text
        assert "read everything</strong>, and change nothing" in form.text
        assert "delete" not in form.text
        await site.exchange(client, code_in(await site.submit(form, rights="all")))
        assert [login.read_only for login in logins(site)] == [True]


async def test_a_typo_in_the_password_suspends_logins_and_a_sign_in_ends_them(store, caplog):
    async with open_site(store) as site:
        client = await site.register()
        kept, revoked = await site.sign_in(client), await site.sign_in(client)
    async with open_site(store, password=PASSWORD + "x") as site:
        assert "earlier logins are refused" in caplog.text
        assert await site.login_of(kept) is None
        assert refusal(await site.try_refresh(client, kept)) == (400, "invalid_grant")
        await site.submit(await site.open_form(client), decision="deny")
        await site.submit(await site.open_form(client))
        await site.post_as(client, "/revoke", token=revoked["refresh_token"])
    async with open_site(store) as site:
        assert await site.login_of(kept)
        assert await site.login_of(revoked) is None
    async with open_site(store, password="a new password") as site:
        await site.submit(await site.open_form(client), password="a new password")
    async with open_site(store) as site:
        assert await site.login_of(kept) is None
        assert logins(site) == []


async def test_the_last_use_is_noted_to_the_minute(site, client):
    tokens, made = await site.sign_in(client), site.clock.now
    for elapsed, noted in (MINUTE - 1, 0), (MINUTE, MINUTE):
        site.clock.now = made + elapsed
        await site.login_of(tokens)
        await trio.testing.wait_all_tasks_blocked()
        await site.register()  # takes its turn after the note
        assert [(it.created_at, it.last_used_at) for it in logins(site)] == [(made, made + noted)]


def test_a_bad_issuer_or_password_is_told_the_right_step():
    with pytest.raises(UsageError, match=f"Use {ISSUER}, and give clients {ISSUER}/mcp$"):
        OAuthSettings(USER, PASSWORD, Path("store"), f"{ISSUER}/mcp/", 0)
    with pytest.raises(UsageError, match=r"OAUTH_PASS.*at least 8 characters.*openssl"):
        OAuthSettings(USER, "x", Path("store"), "", 0)


async def test_a_lost_visitor_and_a_wrong_resource_are_given_the_right_url(site, client):
    for path in "/", "/mcp":
        page = await site.http.get(path, headers={"Accept": "text/html"})
        assert (page.status_code, "www-authenticate" in page.headers) == (401, True)
        assert f'<p id="url">{ISSUER}/mcp</p>' in page.text
    page = await site.open_form(client, resource="https://other.example/mcp")
    assert "invalid_target" in page.text
    assert f"{ISSUER}/mcp" in page.text
    bare = await site.http.get("/authorize")
    assert "only when an app sends you" in bare.text
