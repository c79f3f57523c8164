"""/authorize: showing the form, and acting on it.

Registration is open, so only this form stands between a stranger's link and the memory. It asks
for the password every time, and an invalid request is never redirected anywhere.
"""

import hmac
import logging
import math
import re
import secrets
import unicodedata
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from authlib.oauth2.rfc6749 import InvalidClientError, OAuth2Error, UnsupportedResponseTypeError

from mms.auth.bearer import digest
from mms.auth.oauth.authority import Authority
from mms.auth.oauth.client_documents import ClientDocuments, DocumentError
from mms.auth.oauth.messages import FormRequest, Reply
from mms.auth.oauth.models import Approval
from mms.auth.oauth.page import Attempt, Consent, Pages
from mms.auth.oauth.records import Records
from mms.auth.oauth.settings import OAuthSettings
from mms.auth.oauth.throttle import LoginThrottle
from mms.auth.oauth.tickets import Tickets
from mms.auth.oauth.urls import destination, names_document
from mms.protocol.asgi import Scope, header
from mms.protocol.hosts import is_loopback
from mms.times import Clock

COOKIE = "mms_login"
START_AGAIN = "Go back to the app and connect again."
_EXPIRED = "This page had expired. Please try again."
_FIRST_ATTEMPT = Attempt()

# Runs a job with an Authority for the given issuer, in one transaction.
Decide = Callable[[str, Callable[[Authority], Any]], Awaitable[Any]]

log = logging.getLogger(__name__)


class UsedLink(OAuth2Error):
    def __init__(self, *, was_allowed: bool) -> None:
        super().__init__(error="invalid_request")
        self.was_allowed = was_allowed


class LoginForm:
    """`show` and `submit` raise OAuth2Error for an invalid request; `explain` makes its page."""

    def __init__(self, settings: OAuthSettings, decide: Decide, pages: Pages, clock: Clock) -> None:
        self._settings = settings
        self._credentials = _credentials(settings.user, settings.password)
        self._decide = decide
        self._pages = pages
        self._tickets = Tickets(clock)
        self._throttle = LoginThrottle(clock)
        self._documents = ClientDocuments(clock)

    async def show(self, scope: Scope, issuer: str, attempt: Attempt = _FIRST_ATTEMPT) -> Reply:
        query = scope["query_string"]
        if not query:
            cause = "This page works only when an app sends you to it."
            return self._pages.problem(400, cause, "If the app is not connected, connect from it.")
        client_id = FormRequest(issuer, query).form.get("client_id", "")
        if names_document(client_id):
            await self._learn_client(issuer, client_id)
        # A cookie already set is kept, so that forms in other tabs go on working.
        return await self._form(issuer, query, _cookie(scope) or secrets.token_urlsafe(32), attempt)

    async def submit(self, scope: Scope, issuer: str, body: bytes) -> Reply:
        fields = FormRequest(issuer, body).form
        entered = Attempt("", fields.get("username", "").strip(), fields.get("rights") == "read")
        cookie = _cookie(scope)
        if cookie is None:
            advice = f"Allow cookies for this site. {START_AGAIN}"
            return self._pages.problem(403, "Your browser did not send this page's cookie.", advice)
        ticket = self._tickets.read(fields.get("ticket", ""), cookie)
        if ticket is None:  # as after a restart
            form = await self.show(scope, issuer, entered._replace(notice=_EXPIRED))
            return form._replace(status=403)
        if fields.get("decision") == "deny":
            return await self._finish(issuer, ticket.query, is_allowed=False)
        if ticket.has_expired:
            status, notice, wait = 400, _EXPIRED, 0
        elif wait := self._throttle.wait(_source(scope)):
            status, notice = 429, f"Too many failed attempts. Try again in {_in_words(wait)}."
        elif self._check_password(fields, _source(scope)):
            read_only = entered.read_only or self._settings.read_only
            return await self._finish(issuer, ticket.query, is_allowed=True, read_only=read_only)
        else:
            status, notice = 403, "The username or password is wrong."
        form = await self._form(issuer, ticket.query, cookie, entered._replace(notice=notice))
        retry = [("Retry-After", str(wait))] if wait else []
        return form._replace(status=status).with_headers(*retry)

    def explain(self, error: OAuth2Error) -> Reply:
        advice = START_AGAIN
        if isinstance(error, UsedLink):
            return self._pages.used_link(was_allowed=error.was_allowed)
        if isinstance(error, InvalidClientError):
            cause = "This server does not know the app that sent you here."
            advice = "Remove the connector from the app, then add it again."
        elif isinstance(error, DocumentError):
            cause = f"The app's description {error.description}"
        elif isinstance(error, UnsupportedResponseTypeError):
            # Authlib's description would put a stranger's words on our page.
            cause = f"The app's request is not valid ({error.error})."
        elif error.status_code >= 500:
            cause = error.description
        else:
            cause = f"The app's request is not valid ({error.error}). {error.description}"
        return self._pages.problem(error.status_code, cause, advice)

    async def _learn_client(self, issuer: str, url: str) -> None:
        """Register a client from its metadata document, so that refreshing needs no network."""
        if not self._settings.client_documents:
            raise DocumentError("is at a URL. To read it, mms needs --oauth-client-documents.")
        if not await self._decide(issuer, lambda it: it.records.has_fresh_document(url)):
            fetched = await self._documents.fetch(url)
            await self._decide(issuer, lambda it: it.records.add_client(*fetched))

    def _check_password(self, fields: Mapping[str, str], source: str) -> bool:
        """Synchronous, so that guesses sent in parallel cannot all pass the throttle first."""
        given = _credentials(fields.get("username", ""), fields.get("password", ""))
        if hmac.compare_digest(given, self._credentials):
            self._throttle.note_success(source)
            return True
        self._throttle.note_failure(source)
        log.warning("Failed sign-in from %r.", source)
        return False

    async def _form(self, issuer: str, query: bytes, cookie: str, attempt: Attempt) -> Reply:
        request = FormRequest(issuer, query)

        def check(authority: Authority) -> Any:
            grant = authority.get_consent_grant(request)
            if (earlier := authority.records.decision(request.identity)) is not None:
                raise UsedLink(was_allowed=earlier)
            return grant

        grant, settings = await self._decide(issuer, check), self._settings
        client = grant.client
        consent = Consent(
            issuer, settings.space, settings.read_only, client.id, client.name, grant.redirect_uri
        )
        page = self._pages.form(consent, self._tickets.issue(query, cookie), attempt)
        secure = "; Secure" if issuer.startswith("https:") else ""
        return page.with_headers(
            ("Set-Cookie", f"{COOKIE}={cookie}; HttpOnly; SameSite=Lax{secure}")
        )

    async def _finish(
        self, issuer: str, query: bytes, *, is_allowed: bool, read_only: bool = False
    ) -> Reply:
        request = FormRequest(issuer, query)

        def redirect(authority: Authority) -> tuple[Reply, Any]:
            grant = authority.get_consent_grant(request)
            _record_decision(authority.records, request.identity, is_allowed)
            approval = Approval(request.identity, grant.redirect_uri or "", read_only)
            user = approval if is_allowed else None
            return authority.create_authorization_response(request, user, grant), grant

        reply, grant = await self._decide(issuer, redirect)
        outcome = "Signed %r in, for %s." if is_allowed else "Denied %r access, for %s."
        log.info(outcome, grant.client.name, destination(grant.redirect_uri))
        return Reply(reply.status, "", [*reply.headers, *self._pages.headers])


def _record_decision(records: Records, request: bytes, is_allowed: bool) -> None:
    """Raises UsedLink if the request was answered before, unless this is a double tap.

    On a second tap the browser drops the first tap's redirect, so the second must reach the app
    too. Whichever code the app exchanges first cancels the other.
    """
    earlier = records.decision(request)
    if earlier is None:
        records.add_decision(request, is_allowed=is_allowed)
    elif earlier != is_allowed or (is_allowed and not records.awaits_exchange(request)):
        raise UsedLink(was_allowed=earlier)


def _credentials(user: str, password: str) -> bytes:
    """One value, so that one comparison covers both. Keyboards differ in how they send accents."""
    texts = user.strip(), password  # a phone's keyboard adds a space after a word
    return b"".join(digest(unicodedata.normalize("NFC", text)) for text in texts)


def _cookie(scope: Scope) -> str | None:
    # http.cookies gives up at the first odd cookie, and on localhost every program sets some.
    found = re.search(rf"(?:^|[;, ]){COOKIE}=([\w-]{{43}})", header(scope, "cookie") or "", re.A)
    return found[1] if found else None


def _source(scope: Scope) -> str:
    """The address to throttle. X-Forwarded-For counts only from loopback, by its last entry."""
    peer: str = scope["client"][0] if scope.get("client") else ""
    forwarded = (header(scope, "x-forwarded-for") or "").rpartition(",")[2].strip()
    return forwarded[:64] if forwarded and is_loopback(peer) else peer


def _in_words(seconds: int) -> str:
    if seconds > 60:
        return f"{math.ceil(seconds / 60)} minutes"
    return "a second" if seconds == 1 else f"{seconds} seconds"
