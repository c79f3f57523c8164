from pathlib import Path

import pytest
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata
from authlib.oauth2.rfc9728 import ProtectedResourceMetadata

from mms.auth.oauth.settings import OAuthSettings, store_for
from mms.errors import UsageError
from tests.oauth.flows import bearer, query_of
from tests.oauth.site import ISSUER, open_site

RESOURCE = "/.well-known/oauth-protected-resource"
SERVER = "/.well-known/oauth-authorization-server"


async def test_the_servers_metadata(site):
    document = (await site.http.get(SERVER)).json()
    AuthorizationServerMetadata(document).validate()
    methods = ["none", "client_secret_post", "client_secret_basic"]
    assert document == {
        "issuer": ISSUER,
        "authorization_endpoint": f"{ISSUER}/authorize",
        "token_endpoint": f"{ISSUER}/token",
        "registration_endpoint": f"{ISSUER}/register",
        "revocation_endpoint": f"{ISSUER}/revoke",
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": methods,
        "revocation_endpoint_auth_methods_supported": methods,
        "scopes_supported": ["mcp", "offline_access"],
        "authorization_response_iss_parameter_supported": True,
    }


async def test_the_resources_metadata_names_the_url_it_was_asked_about(site):
    for path in ("", "/mcp"):
        document = (await site.http.get(RESOURCE + path)).json()
        ProtectedResourceMetadata(document).validate()
        assert document == {
            "resource": ISSUER + path,
            "authorization_servers": [ISSUER],
            "resource_name": "Memory MCP Server",
            "scopes_supported": ["mcp"],
            "bearer_methods_supported": ["header"],
        }


async def test_other_well_known_paths_are_plainly_missing(site):
    openid = "/.well-known/openid-configuration"
    for path in (openid, f"/mcp{openid}", f"{SERVER}/mcp", f"{RESOURCE}/other"):
        assert (await site.http.get(path)).status_code == 404


async def test_every_method_and_path_demands_a_token_in_the_header(site, client):
    token = (await site.sign_in(client))["access_token"]
    where = f'resource_metadata="{ISSUER}{RESOURCE}/mcp", scope="mcp"'
    for method in ("GET", "POST", "DELETE", "PUT"):
        for path in ("/mcp", "/mcp/", "/message", f"/mcp?access_token={token}"):
            response = await site.http.request(method, path)
            assert response.status_code == 401
            assert response.headers["www-authenticate"] == f"Bearer {where}"
    for wrong in (bearer(token[:-1]), {"Authorization": b"Bearer \xff"}):
        response = await site.http.post("/mcp", headers=wrong)
        assert response.headers["www-authenticate"] == f'Bearer error="invalid_token", {where}'
    response = await site.http.post("/mcp", headers={"Authorization": f"bearer {token}"})
    assert response.status_code == 200


async def test_without_an_issuer_it_follows_the_request(store):
    async with open_site(store, url="http://localhost:8080") as site:
        for host, forwarded, issuer in (
            ("localhost:8080", "", "http://localhost:8080"),
            ("[::1]:8080", "http", "http://[::1]:8080"),
            ("memory.example", "https", ISSUER),
            ("Memory.Example:443", "HTTPS, http", ISSUER),
            ("memory.example:8443", "https", f"{ISSUER}:8443"),
        ):
            headers = {"Host": host, "X-Forwarded-Proto": forwarded}
            assert (await site.http.get(SERVER, headers=headers)).json()["issuer"] == issuer


async def test_a_request_that_implies_a_bad_issuer_is_told_of_the_flag(store):
    async with open_site(store, url="http://localhost") as site:
        odd_hosts = ("", "a/b", 'a"b', "a@b", "a b", "a:x", "a:99999", "[1]", "<b>")
        for host, forwarded in (("memory.example", ""), *((host, "https") for host in odd_hosts)):
            headers = {"Host": host, "X-Forwarded-Proto": forwarded}
            for path in (SERVER, "/mcp", "/authorize"):
                response = await site.http.get(path, headers=headers)
                assert response.status_code == 400, (host, path)
                assert "--oauth-issuer" in response.text


async def test_behind_a_proxy_that_strips_the_issuers_path(store):
    issuer = f"{ISSUER}/ada"
    async with open_site(store, url="https://inner", issuer=f"{issuer}/", endpoint="/sse") as site:
        challenge = (await site.http.get("/sse")).headers["www-authenticate"]
        assert f'"{ISSUER}{RESOURCE}/ada/sse"' in challenge
        document = (await site.http.get(f"{RESOURCE}/ada/sse")).json()
        assert document["resource"] == f"{issuer}/sse"
        assert document["authorization_servers"] == [issuer]
        assert (await site.http.get(f"{SERVER}/ada")).json()["token_endpoint"] == f"{issuer}/token"

        client = await site.register()
        for resource in (ISSUER, issuer, f"{issuer}/sse"):
            redirect = await site.submit(await site.open_form(client, resource=resource))
            assert query_of(redirect.headers["location"])["iss"] == issuer


@pytest.mark.parametrize(
    "issuer",
    [
        "memory.example",
        "http://memory.example",
        "ftp://localhost",
        "https://",
        "https://memory.example?",
        "https://memory.example#",
        "https://ada@memory.example",
        'https://memory.example/"',
        "https://mémoire.example",
    ],
)
def test_a_bad_issuer_stops_startup(issuer):
    with pytest.raises(UsageError, match="--oauth-issuer"):
        OAuthSettings("ada", "a long secret", Path("store"), issuer, 0)


def test_settings_keep_the_password_out_of_their_repr():
    assert "hunter2" not in repr(OAuthSettings("ada", "hunter2 again", Path("store"), "", 0))


def test_the_store_for_is_beside_the_memory():
    assert store_for(Path("a/work.jsonl")) == Path("a/work.oauth.db")
