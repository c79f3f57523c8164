"""A store that an earlier release wrote must open whole. Never write these files again."""

import shutil
from pathlib import Path

import pytest

from mms.auth.oauth.logins import list_logins
from tests.oauth.site import MINUTE, HandClock, open_site

FIXTURES = Path(__file__).parent.parent / "fixtures"

# What the clients of fixtures/0.1.0/memory.oauth.db were given. They are good for nothing else.
WRITTEN_AT = 1_800_000_000_000
CONFIDENTIAL = {
    "client_id": "SnIxVu37dlj1yEQShqo3bHPzy1ROWzxUMzdhGcm4WP",
    "client_secret": "558d1e6e79ac98a147706c40d1ed02cdb93107d7c9ea9ef0",
    "redirect_uris": ["https://client.example/callback"],
}
PUBLIC = {
    "client_id": "EzmCD8CQkQvLzDrkXFRZEbgIyqKp0I7qwnvE2DE3JG",
    "redirect_uris": ["http://localhost/callback"],
}
RETIRED = {
    "access_token": "mqEx_UvWDtdB6LtpMa-xRNJNDFW8IsojxiwDFZgzcIA",
    "refresh_token": "KBBeHlpVQvq05dz_LKpKqZWTI273B0SDj6uJfBHvMRU",
}
HEAD = {
    "access_token": "8HOdLQ0P-O6b7umX8O97v5yCAO1-Z3J1UeMX1wd2evQ",
    "refresh_token": "842RIZsjvAh-i11l_v1LYaQtL2JMuRNtaX5Fr3ychds",
}
UNUSED_CODE = "TrB3ddYzQjsqLEnjxCE91NFZGR5YwjjSAlRDHviFsrXaLOZu"


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])  # the second was upgraded from the first
async def test_a_released_store_opens_whole(store, release):
    shutil.copy(FIXTURES / release / "memory.oauth.db", store)
    async with open_site(store, HandClock(WRITTEN_AT + MINUTE)) as site:
        login = await site.login_of(HEAD)
        assert await site.login_of(RETIRED) == login is not None

        [listed] = list_logins(store, site.clock.now)
        assert (listed.sent_to, listed.read_only, listed.created_at) == (
            "client.example",
            False,
            None,
        )

        replayed = await site.refresh(CONFIDENTIAL, RETIRED)
        assert replayed["refresh_token"] == HEAD["refresh_token"]
        rotated = await site.refresh(CONFIDENTIAL, HEAD)
        assert (await site.login_of(rotated), rotated["scope"]) == (login, "mcp offline_access")

        assert "Públic 東京" in (await site.open_form(PUBLIC)).text
        exchanged = (await site.exchange(PUBLIC, UNUSED_CODE)).json()
        assert await site.login_of(exchanged) not in (login, None)
        assert list_logins(store, site.clock.now)[1].name == "Públic 東京"
