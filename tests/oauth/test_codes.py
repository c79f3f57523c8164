import re

from tests.oauth.flows import CALLBACK, VERIFIER, query_of, refusal
from tests.oauth.site import HOUR, ISSUER, MINUTE

DEAD = (400, "invalid_grant")
MALFORMED = (400, "invalid_request")
UNKNOWN_CLIENT = (401, "invalid_client")


async def test_a_login_gives_a_code_and_the_code_gives_tokens(site, client):
    state = "a b&c=/東京+%"
    redirect = await site.submit(await site.open_form(client, state=state))
    assert redirect.status_code == 303
    assert redirect.headers["location"].startswith(CALLBACK + "?")
    sent = query_of(redirect.headers["location"])
    assert sent == {"code": sent["code"], "state": state, "iss": ISSUER}

    response = await site.exchange(client, sent["code"])
    assert response.headers["cache-control"] == "no-store"
    assert response.headers["content-type"] == "application/json"
    tokens = response.json()
    assert (tokens["token_type"], tokens["expires_in"], tokens["scope"]) == ("Bearer", 3600, "mcp")
    assert re.fullmatch(r"[\w-]{43}", tokens["access_token"])
    assert re.fullmatch(r"[\w-]{43}", tokens["refresh_token"])


async def test_each_login_has_its_own_name_and_an_access_token_lasts_an_hour(site, client):
    one, two = await site.sign_in(client), await site.sign_in(client)
    site.clock.now += HOUR - 1
    assert len({await site.login_of(one), await site.login_of(two), None}) == 3
    site.clock.now += 1
    assert await site.login_of(one) is None


async def test_the_name_of_an_ended_login_is_not_given_to_the_next(site, client):
    ended = await site.sign_in(client)
    name = await site.login_of(ended)
    await site.post_as(client, "/revoke", token=ended["refresh_token"])
    assert await site.login_of(await site.sign_in(client)) not in (name, None)


async def test_every_client_needs_s256(site):
    for method in ("none", "client_secret_basic"):
        client = await site.register(token_endpoint_auth_method=method)
        for changes in (
            {"code_challenge_method": "plain", "code_challenge": VERIFIER},
            {"code_challenge_method": None},
            {"code_challenge": None},
            {"code_challenge": None, "code_challenge_method": None},
            {"code_challenge": "short"},
        ):
            page = await site.open_form(client, **changes)
            assert page.status_code == 400, changes
            assert "invalid_request" in page.text
        code = await site.code(client)
        assert refusal(await site.exchange(client, code, code_verifier=None)) == MALFORMED


async def test_a_bad_exchange_is_refused_and_leaves_the_code_usable(site, client):
    code = await site.code(client)
    assert refusal(await site.exchange(client, code, code_verifier="w" * 43)) == DEAD
    assert refusal(await site.exchange(client, code, code_verifier="é" * 43)) == MALFORMED
    assert refusal(await site.exchange(client, code, redirect_uri=CALLBACK + "/")) == DEAD
    assert refusal(await site.exchange(client, code, redirect_uri=None)) == DEAD
    assert refusal(await site.exchange(await site.register(), code)) == DEAD
    assert refusal(await site.exchange(client, "unknown")) == DEAD
    assert refusal(await site.exchange(client, None)) == MALFORMED
    assert (await site.exchange(client, code)).status_code == 200


async def test_a_code_lasts_ten_minutes(site, client):
    first, second = await site.code(client), await site.code(client)
    site.clock.now += 10 * MINUTE - 1
    assert (await site.exchange(client, first)).status_code == 200
    site.clock.now += 1
    assert refusal(await site.exchange(client, second)) == DEAD


async def test_a_reused_code_ends_the_family_only_with_the_right_verifier(site, client):
    code = await site.code(client)
    tokens = (await site.exchange(client, code)).json()
    for verifier in (None, "w" * 43, "é" * 43):
        assert refusal(await site.exchange(client, code, code_verifier=verifier)) == DEAD
    assert refusal(await site.exchange(await site.register(), code)) == DEAD
    assert await site.login_of(tokens)

    assert refusal(await site.exchange(client, code)) == DEAD
    assert await site.login_of(tokens) is None
    assert refusal(await site.try_refresh(client, tokens)) == DEAD


async def test_scope_never_fails_a_request(site, client):
    for asked, granted in {
        None: "mcp",
        "mcp:read": "mcp",
        'openid email "é"': "mcp",
        "offline_access": "mcp offline_access",
        "mcp offline_access profile": "mcp offline_access",
    }.items():
        tokens = await site.sign_in(client, scope=asked)
        assert tokens["scope"] == granted
        assert tokens["refresh_token"]


async def test_resource_may_name_this_server_in_any_spelling(site, client):
    for resource in (ISSUER, f"{ISSUER}/", "HTTPS://Memory.Example:443/mcp/", [ISSUER, ISSUER]):
        code = await site.code(client, resource=resource)
        tokens = (await site.exchange(client, code, resource=resource)).json()
        assert await site.login_of(await site.refresh(client, tokens, resource=resource))


async def test_any_other_resource_is_an_invalid_target(site, client):
    code, tokens = await site.code(client), await site.sign_in(client)
    for resource in (
        "https://other.example/mcp",
        f"{ISSUER}/MCP",
        f"{ISSUER}:8443/mcp",
        f"{ISSUER}/mcp#x",
        f"{ISSUER}/mcp?x",
        "http://memory.example/mcp",
        "https://[",
        [ISSUER, "https://other.example"],
    ):
        page = await site.open_form(client, resource=resource)
        assert (page.status_code, "invalid_target" in page.text) == (400, True), resource
        wrong = (400, "invalid_target")
        assert refusal(await site.exchange(client, code, resource=resource)) == wrong
        assert refusal(await site.try_refresh(client, tokens, resource=resource)) == wrong


async def test_tokens_work_only_under_the_issuer_that_gave_them(site, client):
    code, tokens = await site.code(client), await site.sign_in(client)
    site.http.base_url = "https://other.example"
    assert await site.login_of(tokens) is None
    assert refusal(await site.try_refresh(client, tokens)) == DEAD
    assert refusal(await site.exchange(client, code)) == DEAD
    site.http.base_url = ISSUER
    assert await site.login_of(tokens)


async def test_a_secret_is_demanded_and_is_taken_by_either_route(site):
    for method in ("client_secret_post", "client_secret_basic"):
        client = await site.register(token_endpoint_auth_method=method)
        tokens = await site.sign_in(client)
        fields = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        for secret, status in ((client["client_secret"], 200), ("wrong", 401), ("", 401)):
            basic = await site.http.post("/token", data=fields, auth=(client["client_id"], secret))
            posted = await site.try_refresh(client, tokens, client_secret=secret)
            assert (basic.status_code, posted.status_code) == (status, status)


async def test_an_unknown_client_gets_401_so_that_it_registers_again(site, client):
    tokens = await site.sign_in(client)
    for who in ({"client_id": "gone"}, {"client_id": "gone", "client_secret": "s"}):
        unknown = client | who
        assert refusal(await site.try_refresh(unknown, tokens)) == UNKNOWN_CLIENT
        assert refusal(await site.exchange(unknown, "code")) == UNKNOWN_CLIENT
        assert refusal(await site.post_as(unknown, "/revoke", token="t")) == UNKNOWN_CLIENT
    for garbled in (b"Basic", b"Basic !", b"Basic /w==", b"Basic \xff"):
        headers = {"Authorization": garbled}
        response = await site.try_refresh({"client_id": None}, tokens, headers=headers)
        assert refusal(response) == UNKNOWN_CLIENT


async def test_malformed_token_requests_are_explained(site, client):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for path in ("/token", "/revoke"):
        for body in (b"a=%ff", b"a=\xff", b"code=1&code=2"):
            assert refusal(await site.http.post(path, content=body, headers=form)) == MALFORMED
        assert refusal(await site.http.post(path, json={"token": "t"})) == MALFORMED
        assert (await site.http.post(path, data={"a": "x" * 16_383})).status_code == 413
        assert (await site.http.get(path)).headers["allow"] == "POST"
    for grant in (None, "password", "client_credentials", '"é\\'):
        response = await site.post_as(client, "/token", grant_type=grant)
        assert refusal(response) == (400, "unsupported_grant_type")
