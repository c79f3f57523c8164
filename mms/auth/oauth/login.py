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

from mms.auth.oauth.authority import Authority
from mms.auth.oauth.messages import FormRequest, Reply
from mms.auth.oauth.models import digest
from mms.auth.oauth.page import Consent, Pages
from mms.auth.oauth.settings import OAuthSettings
from mms.auth.oauth.throttle import LoginThrottle
from mms.auth.oauth.tickets import Tickets
from mms.auth.oauth.urls import destination
from mms.protocol.asgi import Scope, header
from mms.protocol.hosts import is_loopback
from mms.times import Clock

COOKIE = "mms_login"
START_AGAIN = "Go back to the app and connect again."

# Runs a job with an Authority for the given issuer, in one transaction.
Decide = Callable[[str, Callable[[Authority], Any]], Awaitable[Any]]

log = logging.getLogger(__name__)


class LoginForm:
    """`show` and `submit` raise OAuth2Error for an invalid request; `explain` makes its page."""

    def __init__(self, settings: OAuthSettings, decide: Decide, clock: Clock) -> None:
        self._credentials = _credentials(settings.user, settings.password)
        self._decide = decide
        self._tickets = Tickets(clock)
        self._throttle = LoginThrottle(clock)
        self._pages = Pages()

    async def show(self, scope: Scope, issuer: str) -> Reply:
        # A cookie already set is kept, so that forms in other tabs go on working.
        cookie = _cookie(scope) or secrets.token_urlsafe(32)
        return await self._form(issuer, scope["query_string"], cookie)

    async def submit(self, scope: Scope, issuer: str, body: bytes) -> Reply:
        fields = FormRequest(issuer, body).form
        cookie = _cookie(scope)
        if cookie is None:
            advice = f"Allow cookies for this site. {START_AGAIN}"
            return self._pages.problem(403, "Your browser did not send this page's cookie.", advice)
        ticket = self._tickets.read(fields.get("ticket", ""), cookie)
        if ticket is None:
            return self._pages.problem(403, "This form is no longer valid.", START_AGAIN)
        if ticket.has_expired:
            status, notice, wait = 400, "This page had expired. Please try again.", 0
        elif fields.get("decision") == "deny":
            return await self._finish(issuer, ticket.query, is_approved=False)
        elif wait := self._throttle.wait(_source(scope)):
            status, notice = 429, f"Too many failed attempts. Try again in {_in_words(wait)}."
        elif self._check_password(fields, _source(scope)):
            return await self._finish(issuer, ticket.query, is_approved=True)
        else:
            status, notice = 403, "The username or password is wrong."
        form = await self._form(issuer, ticket.query, cookie, notice)
        retry = [("Retry-After", str(wait))] if wait else []
        return Reply(status, form.content, [*form.headers, *retry])

    def explain(self, error: OAuth2Error) -> Reply:
        advice = START_AGAIN
        if isinstance(error, InvalidClientError):
            cause = "This server does not know the app that sent you here."
            advice = "Remove the connector from the app, then add it again."
        elif isinstance(error, UnsupportedResponseTypeError):
            # Authlib's description would put a stranger's words on our page.
            cause = f"The app's request is not valid ({error.error})."
        elif error.status_code >= 500:
            cause = error.description
        else:
            cause = f"The app's request is not valid ({error.error}). {error.description}"
        return self._pages.problem(error.status_code, cause, advice)

    def _check_password(self, fields: Mapping[str, str], source: str) -> bool:
        """Synchronous, so that guesses sent in parallel cannot all pass the throttle first."""
        given = _credentials(fields.get("username", ""), fields.get("password", ""))
        if hmac.compare_digest(given, self._credentials):
            self._throttle.note_success(source)
            return True
        self._throttle.note_failure(source)
        log.warning("Failed sign-in from %r.", source)
        return False

    async def _form(self, issuer: str, query: bytes, cookie: str, notice: str = "") -> Reply:
        request = FormRequest(issuer, query)
        grant = await self._decide(issuer, lambda authority: authority.get_consent_grant(request))
        consent = Consent(issuer, grant.client.name, grant.redirect_uri)
        page = self._pages.form(consent, self._tickets.issue(query, cookie), notice)
        secure = "; Secure" if issuer.startswith("https:") else ""
        set_cookie = ("Set-Cookie", f"{COOKIE}={cookie}; HttpOnly; SameSite=Lax{secure}")
        return page._replace(headers=[*page.headers, set_cookie])

    async def _finish(self, issuer: str, query: bytes, *, is_approved: bool) -> Reply:
        request = FormRequest(issuer, query)

        def redirect(authority: Authority) -> tuple[Reply, Any]:
            grant = authority.get_consent_grant(request)
            user = "owner" if is_approved else None
            return authority.create_authorization_response(request, user, grant), grant

        reply, grant = await self._decide(issuer, redirect)
        if is_approved:
            log.info("Signed %r in, for %s.", grant.client.name, destination(grant.redirect_uri))
        return Reply(reply.status, "", [*reply.headers, *self._pages.headers])


def _credentials(user: str, password: str) -> bytes:
    """One value, so that one comparison covers both. Keyboards differ in how they send accents."""
    return b"".join(digest(unicodedata.normalize("NFC", text)) for text in (user, password))


def _cookie(scope: Scope) -> str | None:
    # http.cookies gives up at the first odd cookie, and on localhost every program sets some.
    found = re.search(rf"(?:^|[;, ]){COOKIE}=([\w-]{{43}})", header(scope, "cookie") or "", re.A)
    return found[1] if found else None


def _source(scope: Scope) -> str:
    """Who is asking. Only a proxy on this machine is believed, and only for what it added."""
    peer: str = scope["client"][0] if scope.get("client") else ""
    forwarded = (header(scope, "x-forwarded-for") or "").rpartition(",")[2].strip()
    return forwarded[:64] if forwarded and is_loopback(peer) else peer


def _in_words(seconds: int) -> str:
    if seconds > 60:
        return f"{math.ceil(seconds / 60)} minutes"
    return "a second" if seconds == 1 else f"{seconds} seconds"
