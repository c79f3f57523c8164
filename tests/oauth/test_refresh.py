import trio

from mms.times import DAY
from tests.oauth.flows import refusal
from tests.oauth.site import GRACE, HOUR, MINUTE, HandClock, open_site

DEAD = (400, "invalid_grant")
HEADS = "refresh_token WHERE grace_ends_at IS NULL"


async def test_the_head_is_replaced_and_earlier_access_tokens_go_on_working(site, client):
    first = await site.sign_in(client)
    second = await site.refresh(client, first)
    assert second["refresh_token"] != first["refresh_token"]
    assert second["access_token"] != first["access_token"]
    assert second["expires_in"] == 3600
    assert await site.login_of(first) == await site.login_of(second) is not None
    assert site.count(HEADS) == 1


async def test_a_replay_gets_the_current_head_however_many_rotations_old(site, client):
    first = latest = await site.sign_in(client)
    for _ in range(5):
        latest = await site.refresh(client, latest)
    site.clock.now += GRACE - 1
    replayed = await site.refresh(client, first)
    assert replayed["refresh_token"] == latest["refresh_token"]
    assert await site.login_of(latest) is None
    assert await site.login_of(replayed)
    assert site.count("refresh_token") == 6


async def test_a_replay_moves_no_deadline(site, client):
    first = await site.sign_in(client)
    await site.refresh(client, first)
    site.clock.now += GRACE - 1
    await site.refresh(client, first)
    site.clock.now += 1
    assert refusal(await site.try_refresh(client, first)) == DEAD


async def test_a_replay_moves_no_expiry(site, client):
    first = await site.sign_in(client)
    await site.refresh(client, first)
    site.clock.now += HOUR
    head = await site.refresh(client, first)
    site.clock.now += 30 * DAY - HOUR
    assert refusal(await site.try_refresh(client, head)) == DEAD


async def test_a_late_replay_ends_its_family_and_no_other(site, client, caplog):
    first, other = await site.sign_in(client), await site.sign_in(client)
    second = await site.refresh(client, first)
    site.clock.now += GRACE
    third = await site.refresh(client, second)

    assert refusal(await site.try_refresh(client, first)) == DEAD
    assert "--oauth-refresh-replay-grace" in caplog.text
    assert site.count("refresh_token") == 1
    assert await site.login_of(third) is None
    assert refusal(await site.try_refresh(client, third)) == DEAD
    assert await site.login_of(await site.refresh(client, other))


async def test_an_unknown_token_or_one_of_the_wrong_kind_changes_nothing(site, client):
    tokens = await site.sign_in(client)
    for wrong in ("x" * 43, "東京", tokens["access_token"]):
        assert refusal(await site.try_refresh(client, {"refresh_token": wrong})) == DEAD
    assert await site.login_of({"access_token": tokens["refresh_token"]}) is None
    assert await site.login_of(await site.refresh(client, tokens))


async def test_another_clients_token_changes_nothing_whether_head_retired_or_late(site, client):
    stranger = await site.register()
    retired = await site.sign_in(client)
    head = await site.refresh(client, retired)
    for wait in (0, GRACE):
        site.clock.now += wait
        assert refusal(await site.try_refresh(stranger, head)) == DEAD
        assert refusal(await site.try_refresh(stranger, retired)) == DEAD
    assert site.count("refresh_token") == 2
    assert await site.login_of(await site.refresh(client, head))


async def test_each_token_lasts_thirty_days_and_an_expired_one_revokes_nothing(site, client):
    first = tokens = await site.sign_in(client)
    for _ in range(3):
        site.clock.now += 30 * DAY - 1
        tokens = await site.refresh(client, tokens)
    assert refusal(await site.try_refresh(client, first)) == DEAD
    assert await site.login_of(tokens)
    site.clock.now += 30 * DAY
    assert refusal(await site.try_refresh(client, tokens)) == DEAD


async def test_twenty_parallel_refreshes_all_succeed_and_leave_one_head(site, client):
    first = await site.sign_in(client)
    answers = []

    async def refresh():
        answers.append(await site.refresh(client, first))

    async with trio.open_nursery() as nursery:
        for _ in range(20):
            nursery.start_soon(refresh)
    assert len({answer["access_token"] for answer in answers}) == 20
    assert len({answer["refresh_token"] for answer in answers}) == 1
    assert all([await site.login_of(answer) for answer in answers])
    assert site.count(HEADS) == 1
    assert site.count("refresh_token") == 2


async def test_a_family_keeps_its_hundred_newest_access_tokens(site, client):
    other, first = await site.sign_in(client), await site.sign_in(client)
    later = [await site.refresh(client, first) for _ in range(100)]
    assert await site.login_of(first) is None
    assert await site.login_of(later[0])
    assert await site.login_of(other)


async def test_scope_in_a_refresh_is_ignored(site, client):
    tokens = await site.sign_in(client, scope="offline_access")
    refreshed = await site.refresh(client, tokens, scope="openid mcp:admin")
    assert refreshed["scope"] == "mcp offline_access"


async def test_no_grace_means_single_use(store):
    async with open_site(store, replay_grace=0) as site:
        client = await site.register()
        first = await site.sign_in(client)
        second = await site.refresh(client, first)
        assert site.count("refresh_token WHERE salt NOT NULL") == 0
        assert refusal(await site.try_refresh(client, first)) == DEAD
        assert await site.login_of(second) is None


async def test_clients_tokens_and_the_grace_survive_a_restart(store):
    clock = HandClock()
    async with open_site(store, clock) as site:
        client = await site.register(token_endpoint_auth_method="client_secret_post")
        first = await site.sign_in(client)
        head = await site.refresh(client, await site.refresh(client, first))
        login = await site.login_of(head)
    clock.now += 30 * MINUTE
    async with open_site(store, clock) as site:
        assert await site.login_of(head) == login
        assert (await site.refresh(client, first))["refresh_token"] == head["refresh_token"]
        clock.now += GRACE - 30 * MINUTE
        assert refusal(await site.try_refresh(client, first)) == DEAD


async def test_a_missing_link_is_refused_but_revokes_nothing(store):
    clock = HandClock()
    async with open_site(store, clock) as site:
        client = await site.register()
        first = await site.sign_in(client)
        second = await site.refresh(client, first)
    async with open_site(store, clock, replay_grace=0) as site:
        head = await site.refresh(client, second)
        assert refusal(await site.try_refresh(client, first)) == DEAD
        assert await site.login_of(await site.refresh(client, head))


async def test_revoking_a_refresh_token_ends_its_family(site, client):
    for which in (0, 1):
        first = await site.sign_in(client)
        family = [first, await site.refresh(client, first)]
        response = await site.post_as(client, "/revoke", token=family[which]["refresh_token"])
        assert response.status_code == 200
        for tokens in family:
            assert await site.login_of(tokens) is None
            assert refusal(await site.try_refresh(client, tokens)) == DEAD


async def test_revoking_an_access_token_ends_only_itself_whatever_the_hint(site, client):
    for hint in (None, "access_token", "refresh_token", "other"):
        first = await site.sign_in(client)
        second = await site.refresh(client, first)
        await site.post_as(client, "/revoke", token=first["access_token"], token_type_hint=hint)
        assert await site.login_of(first) is None
        assert await site.login_of(second)


async def test_revoking_an_unknown_token_succeeds_and_another_clients_does_not(site, client):
    tokens = await site.sign_in(client)
    assert (await site.post_as(client, "/revoke", token="unknown")).status_code == 200
    assert refusal(await site.post_as(client, "/revoke")) == (400, "invalid_request")
    stranger = await site.register()
    for token in (tokens["access_token"], tokens["refresh_token"]):
        assert refusal(await site.post_as(stranger, "/revoke", token=token)) == DEAD
    assert await site.login_of(tokens)
