"""The ASGI wrapper: it answers OAuth's own paths, and demands a token on all the others."""

import json
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import apsw
from authlib.oauth2.rfc6749 import InvalidRequestError, OAuth2Error

from mms.auth.bearer import TokenCheck, identify
from mms.auth.oauth import discovery
from mms.auth.oauth.authority import Authority
from mms.auth.oauth.login import LoginForm
from mms.auth.oauth.logins import login_name
from mms.auth.oauth.messages import BODY_BYTES, QUERY_BYTES, FormRequest, Reply, json_request
from mms.auth.oauth.page import Pages
from mms.auth.oauth.records import Records
from mms.auth.oauth.settings import OAuthSettings
from mms.auth.oauth.store import LoginStore, open_login_store
from mms.auth.oauth.throttle import PerMinute
from mms.auth.oauth.urls import issuer_at
from mms.protocol.asgi import (
    App,
    Login,
    Receive,
    Refusal,
    Scope,
    Send,
    bearer_token,
    header,
    media_type,
    read_body,
    reply,
)
from mms.times import Clock, now

REGISTRATIONS_PER_MINUTE = 60
FORM = "application/x-www-form-urlencoded"
HTML = "text/html; charset=utf-8"

log = logging.getLogger(__name__)
T = TypeVar("T")


@asynccontextmanager
async def open_oauth(
    app: App, settings: OAuthSettings, *other_tokens: TokenCheck, clock: Clock = now
) -> AsyncIterator[App]:
    """Put `app` behind OAuth. Raises StorageError if the store cannot be used.

    `app` is called only for a good access token, or one that `other_tokens` knows, and finds
    whose it is in `scope["login"]`.
    """
    logging.getLogger("authlib").setLevel(logging.INFO)  # below that, it logs whole tokens
    async with open_login_store(settings, clock) as store:
        yield OAuthApp(app, settings, other_tokens, store, clock)


class Unavailable(OAuth2Error):
    """Never invalid_grant or a 401: on those, a client throws its credentials away."""

    error = "temporarily_unavailable"
    description = "The server cannot reach its store of logins just now."
    status_code = 503


class OAuthApp:
    def __init__(
        self,
        app: App,
        settings: OAuthSettings,
        other_tokens: Sequence[TokenCheck],
        store: LoginStore,
        clock: Clock,
    ) -> None:
        self._app = app
        self._settings = settings
        self._endpoint = settings.endpoint
        self._other_tokens = other_tokens
        self._store = store
        self._pages = Pages()
        self._form = LoginForm(settings, self._decide, self._pages, clock)
        self._registrations = PerMinute(REGISTRATIONS_PER_MINUTE, clock)
        self._routes = {
            "/authorize": self._authorize,
            "/register": self._register,
            "/token": self._token,
            "/revoke": self._revoke,
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        try:
            if route := self._routes.get(path):
                answer = await route(scope, receive)
            elif "/.well-known/" in path:
                answer = self._document(scope)
            elif login := self._identify(scope):
                scope["login"] = login
                scope["root_path"] = urlsplit(self._settings.issuer).path  # a proxy stripped it
                return await self._app(scope, receive, send)
            else:
                answer = self._ask_to_sign_in(scope)
        except OAuth2Error as error:
            answer = _error(error)
        return await _send(send, answer)

    def _issuer(self, scope: Scope) -> str:
        if self._settings.issuer:
            return self._settings.issuer
        # Each proxy in a chain may add its own; the first is the client's.
        forwarded = (header(scope, "x-forwarded-proto") or "").partition(",")[0].strip().lower()
        scheme = "https" if forwarded == "https" else scope["scheme"]
        issuer = issuer_at(scheme, header(scope, "host") or "")
        if issuer is None:
            raise InvalidRequestError(
                "OAuth needs https and a valid Host, and this request shows no sign of both."
                " Put mms behind TLS, and give its public URL as --oauth-issuer."
            )
        return issuer

    def _identify(self, scope: Scope) -> Login | None:
        token = bearer_token(scope) or ""
        if login := identify(token, self._other_tokens):
            return login
        issuer = self._issuer(scope)
        try:
            found = self._store.reading(issuer).access_token(token)
        except apsw.Error as error:
            raise _unavailable(error) from error
        if found is None:
            return None
        family = found.family
        self._store.last_uses.note(family.id, family.last_used_at)
        return Login(
            family.id,
            is_live=partial(self._still, issuer, Records.has_family, family.id),
            token_is_live=partial(self._still, issuer, Records.access_token, token),
            name=login_name(family.name, family.callback),
            read_only=bool(family.read_only),
        )

    def _ask_to_sign_in(self, scope: Scope) -> Reply:
        issuer, had_token = self._issuer(scope), bool(bearer_token(scope))
        url = issuer + quote(self._endpoint)
        challenge = discovery.challenge(issuer, self._endpoint, had_token=had_token)
        headers = [("WWW-Authenticate", challenge)]
        if had_token:
            raise Refusal(401, "The token is unknown, expired or revoked.", headers=headers)
        if scope["method"] == "GET" and "text/html" in (header(scope, "accept") or ""):
            return self._pages.directions(url).with_headers(*headers)
        raise Refusal(401, f"Sign in with OAuth: give your app the URL {url}", headers=headers)

    def _still(self, issuer: str, find: Callable[[Records, T], object], key: T) -> bool:
        try:
            return bool(find(self._store.reading(issuer), key))
        except apsw.Error:
            return False  # the client's next request gets a 503, and is logged

    def _document(self, scope: Scope) -> Reply:
        document = discovery.document_at(
            scope["path"],
            self._issuer(scope),
            self._endpoint,
            client_documents=self._settings.client_documents,
        )
        if document is None:
            raise Refusal(404, "There is no such document.")
        _check_request(scope, "GET", "HEAD")
        return Reply(200, document)

    async def _authorize(self, scope: Scope, receive: Receive) -> Reply:
        try:
            _check_request(scope, "GET", "POST")
            if scope["method"] == "GET":
                return await self._form.show(scope, self._issuer(scope))
            body = await read_body(receive, BODY_BYTES)
            return await self._form.submit(scope, self._issuer(scope), body)
        except OAuth2Error as error:
            return self._form.explain(error)

    async def _register(self, scope: Scope, receive: Receive) -> Reply:
        _check_request(scope, "POST")
        request = json_request(self._issuer(scope), await read_body(receive, BODY_BYTES))
        if wait := self._registrations.wait():
            error = Unavailable("Too many clients are registering.", status_code=429)
            return _error(error, retry_after=wait)
        self._registrations.note()
        return await self._decide(
            request.uri,
            lambda authority: authority.create_endpoint_response("client_registration", request),
        )

    async def _token(self, scope: Scope, receive: Receive) -> Reply:
        request = await self._read_form(scope, receive)
        return await self._decide(
            request.uri, lambda authority: authority.create_token_response(request)
        )

    async def _revoke(self, scope: Scope, receive: Receive) -> Reply:
        request = await self._read_form(scope, receive)
        return await self._decide(
            request.uri, lambda authority: authority.create_endpoint_response("revocation", request)
        )

    async def _read_form(self, scope: Scope, receive: Receive) -> FormRequest:
        _check_request(scope, "POST")
        body = await read_body(receive, BODY_BYTES)
        if media_type(scope) != FORM:
            raise InvalidRequestError(f"The body must be {FORM}.")
        return FormRequest(self._issuer(scope), body, header(scope, "authorization"))

    async def _decide(self, issuer: str, job: Callable[[Authority], T]) -> T:
        grace = round(self._settings.replay_grace * 1000)
        try:
            return await self._store.transact(
                issuer, lambda records: job(Authority(records, self._endpoint, grace))
            )
        except apsw.Error as error:
            raise _unavailable(error) from error


def _check_request(scope: Scope, *methods: str) -> None:
    if scope["method"] not in methods:
        raise Refusal(405, f"Use {' or '.join(methods)}.", headers=[("Allow", ", ".join(methods))])
    if len(scope["query_string"]) > QUERY_BYTES:
        too_long = f"The query is longer than the limit of {QUERY_BYTES:,} bytes."
        raise InvalidRequestError(too_long, status_code=414)


def _unavailable(error: apsw.Error) -> Unavailable:
    log.error("The OAuth store failed: %s", error)
    return Unavailable()


def _error(error: OAuth2Error, retry_after: int = 0) -> Reply:
    retry = [("Retry-After", str(retry_after))] if retry_after else []
    return Reply(error.status_code, dict(error.get_body()), [("Cache-Control", "no-store"), *retry])


async def _send(send: Send, answer: Reply) -> None:
    status, content, headers = answer
    if isinstance(content, str):
        await reply(send, status, content.encode(), HTML, headers)
    elif status < 400:
        await reply(send, status, json.dumps(content).encode(), headers=headers)
    else:
        raise Refusal(status, _reason(content), headers=headers, json=json.dumps(content).encode())


def _reason(error: dict[str, Any]) -> str:
    """For the log. No description of ours or Authlib's here repeats what the client sent."""
    return ": ".join(error[key] for key in ("error", "error_description") if key in error)
