import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_VARIABLES = (
    "MEMORY_FILE_PATH MMS_SPACE MMS_SEMANTIC MMS_HOST MMS_AUTH_BEARER OAUTH_USER OAUTH_PASS "
    "MMS_URL MMS_ALLOW_HTTP OAUTH_ISSUER OAUTH_STORE_PATH OAUTH_REFRESH_REPLAY_GRACE"
)


@pytest.fixture(autouse=True, scope="session")
def away_from_real_memories(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in _VARIABLES.split():
            patch.delenv(name, raising=False)
        for name in ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"):
            patch.setenv(name, str(tmp_path_factory.mktemp("data")))
        yield
