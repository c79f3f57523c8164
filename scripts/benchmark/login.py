"""Signing in to an mms that demands OAuth, as a connector and its user would."""

import base64
import hashlib
import json
import re
import secrets
from contextlib import closing
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import parse_qs, urlencode, urlsplit

from scripts.benchmark.client import ServerError
from scripts.benchmark.http_client import HOST

CALLBACK = f"http://{HOST}/callback"  # never visited: the code is read from the redirect
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def sign_in(port: int, user: str, password: str) -> str:
    """Returns an access token."""
    about = json.dumps({"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"})
    _, registered = _ask(port, "/register", about, {"Content-Type": "application/json"})
    client = {"client_id": json.loads(registered)["client_id"], "redirect_uri": CALLBACK}

    verifier = secrets.token_urlsafe(32)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
    proof = {"code_challenge": challenge.decode(), "code_challenge_method": "S256"}
    query = urlencode({**client, **proof, "response_type": "code"})
    headers, page = _ask(port, f"/authorize?{query}", None, {})

    ticket = re.findall(r'name="ticket" value="([^"]*)"', page)[0]
    form = {"ticket": ticket, "username": user, "password": password, "decision": "allow"}
    cookie = {"Cookie": headers["Set-Cookie"].partition(";")[0]}
    headers, _ = _ask(port, "/authorize", urlencode(form), FORM | cookie)

    code = parse_qs(urlsplit(headers["Location"]).query)["code"][0]
    grant = {**client, "grant_type": "authorization_code", "code": code, "code_verifier": verifier}
    return str(json.loads(_ask(port, "/token", urlencode(grant), FORM)[1])["access_token"])


def _ask(
    port: int, path: str, body: str | None, headers: dict[str, str]
) -> tuple[HTTPMessage, str]:
    with closing(HTTPConnection(HOST, port, timeout=30)) as connection:
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        if response.status >= 400:
            raise ServerError(f"{path.partition('?')[0]} answered {response.status}")
        return response.headers, response.read().decode()
