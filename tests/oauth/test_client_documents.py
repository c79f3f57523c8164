"""Client ID Metadata Documents, served by a mock on loopback."""

import json
import ssl
from dataclasses import dataclass, field
from functools import partial

import pytest
import trio

from mms.auth.oauth import client_documents
from mms.auth.oauth.client_documents import ClientDocuments, is_public
from mms.times import DAY
from tests.oauth.flows import CALLBACK
from tests.oauth.site import MINUTE, open_site
from tests.transports.proxy import make_certificate

METADATA = "/.well-known/oauth-authorization-server"


@dataclass
class Mock:
    url: str = ""
    head: str | None = "200 OK"  # None for no answer at all
    changes: dict = field(default_factory=dict)
    connections: int = 0

    @property
    def client(self):
        return {"client_id": self.url, "client_name": "Example", "redirect_uris": [CALLBACK]}

    async def serve(self, stream):
        self.connections += 1
        try:
            await stream.receive_some()
            if self.head is None:
                await trio.sleep_forever()
            body = json.dumps(self.client | self.changes)
            reply = f"HTTP/1.1 {self.head}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
            await stream.send_all(reply.encode())
        except trio.BrokenResourceError:
            pass


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
async def mock(certificate, nursery, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    mock = Mock()
    serve = partial(trio.serve_ssl_over_tcp, host="127.0.0.1", https_compatible=True)
    [listener] = await nursery.start(serve, mock.serve, 0, context)
    mock.url = f"https://127.0.0.1:{listener.transport_listener.socket.getsockname()[1]}/app.json"
    return mock


@pytest.fixture
async def site(store, monkeypatch):
    """It may fetch from the mock's address, and from no other."""
    documents = partial(ClientDocuments, may_reach="127.0.0.1".__eq__)
    monkeypatch.setattr("mms.auth.oauth.login.ClientDocuments", documents)
    async with open_site(store, client_documents=True) as site:
        yield site


def test_only_public_addresses_pass():
    private = """0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.0.9 192.0.2.1
        192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 fc00::1
        ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1:: fe80::1%lo
        fec0::1 ff0e::1"""
    assert list(filter(is_public, private.split())) == []
    assert all(map(is_public, ["11.0.0.1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2600::1"]))


async def test_nothing_is_fetched_without_the_flag_or_from_a_private_address(store, mock):
    for is_on, message in (False, "--oauth-client-documents"), (True, "public https address"):
        async with open_site(store, client_documents=is_on) as site:
            metadata = (await site.http.get(METADATA)).json()
            assert metadata.get("client_id_metadata_document_supported", False) is is_on
            page = await site.open_form(mock.client)
            assert (page.status_code, message in page.text) == (400, True)
    assert mock.connections == 0


async def test_a_login_fetches_once_and_refreshing_never_does(site, mock):
    mock.changes = {
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
    }
    tokens = await site.sign_in(mock.client)
    assert await site.login_of(await site.refresh(mock.client, tokens))
    assert mock.connections == 1
    assert "in a description at 127.0.0.1." in (await site.open_form(mock.client)).text
    other = await site.open_form(mock.client, redirect_uri="https://other.example/callback")
    assert other.status_code == 400


@pytest.mark.parametrize(("seconds", "lifetime"), [(60, MINUTE), (999_999, DAY)])
async def test_a_document_is_kept_as_its_headers_allow_up_to_a_day(site, mock, seconds, lifetime):
    mock.head += f"\r\nCache-Control: public, max-age={seconds}"
    await site.open_form(mock.client)
    mock.changes = {"client_name": "Renamed"}
    site.clock.now += lifetime - 1
    assert "Renamed" not in (await site.open_form(mock.client)).text
    site.clock.now += 1
    assert "Renamed" in (await site.open_form(mock.client)).text


async def test_a_bad_document_or_answer_is_refused_and_not_remembered(site, mock, monkeypatch):
    for head, changes, message in (
        ("200 OK", {"client_id": mock.url + "?"}, "differs from its URL"),
        ("200 OK", {"client_name": None}, "no client_name"),
        ("200 OK", {"client_secret": "s"}, "no secret"),
        ("200 OK", {"token_endpoint_auth_method": "private_key_jwt"}, "auth method"),
        ("200 OK", {"redirect_uris": ["javascript:x"]}, "invalid_redirect_uri"),
        ("200 OK", {"padding": "x" * 5120}, "larger than"),
        (f"302 Found\r\nLocation: {mock.url}", {}, "answered 302"),
        ("nonsense", {}, "could not be fetched"),
    ):
        mock.head, mock.changes = head, changes
        page = await site.open_form(mock.client)
        assert (page.status_code, message in page.text) == (400, True), message
    assert (mock.connections, site.count("client")) == (8, 0)
    monkeypatch.setattr(client_documents, "FETCH_SECONDS", 0.05)
    mock.head = None
    assert "could not be fetched" in (await site.open_form(mock.client)).text


async def test_an_untrusted_certificate_is_refused(site, mock, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(make_certificate(tmp_path)[0]))
    assert "could not be fetched" in (await site.open_form(mock.client)).text
    assert mock.connections == 1


async def test_odd_urls_are_not_fetched_and_good_ones_are_rationed(site, mock):
    root = mock.url.removesuffix("app.json")
    odd = root, root + "a/../b", root + "%2e/b", mock.url + "#", mock.url.replace("//", "//u@")
    for url in *odd, mock.url.replace("https", "http"):
        assert (await site.open_form(mock.client, client_id=url)).status_code == 400
    assert mock.connections == 0
    statuses = [(await site.open_form(mock.client)).status_code for _ in range(31)]
    assert statuses == [200] * 30 + [429]
