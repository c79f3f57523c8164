"""The login page's HTML. It loads nothing and needs no script; every value is escaped."""

import base64
import hashlib
from html import escape
from pathlib import Path
from typing import NamedTuple

from mms.auth.oauth.messages import Reply
from mms.auth.oauth.urls import destination, names_document, stays_on_device

_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>{title} · mms</title>
<style>{style}</style>
</head>
<body>
<main>
<header>
<svg viewBox="0 0 32 32" aria-hidden="true">
<path d="M9 22 15 8l10 12Z"/>
<circle cx="9" cy="22" r="4.5"/><circle cx="15" cy="8" r="3.5"/><circle cx="25" cy="20" r="3.5"/>
</svg>
<p><strong>mms</strong> <span>{server}</span></p>
</header>
<h1>{title}</h1>
{content}
</main>
</body>
</html>
"""

# The form posts to its own address, so that reloading the answer still names the request.
# Allow comes first, as the first button is the one that Enter presses.
_FORM = """\
<section>
<p class="label">{recipient}</p>
<p id="destination">{destination}</p>
<p id="client">{client}</p>
</section>
<p>Allow this only if you started connecting just now.</p>
<form method="post">
{rights}
<input type="hidden" name="ticket" value="{ticket}">
<label for="username">Username</label>
<input id="username" name="username" value="{username}" autocomplete="username"
 autocapitalize="none" autocorrect="off" spellcheck="false" required{username_focus}>
<label for="password">Password</label>
<input id="password" name="password" type="password" autocomplete="current-password"
 required{password_focus}>
<div class="buttons">
<button name="decision" value="allow">Sign in and allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</div>
</form>"""

# A form shown again is the answer to a POST, and going Back to that gives only the browser's
# "Confirm form resubmission". This turns the history entry into a GET, which tells what happened.
_FORGET_POST = 'history.replaceState(null, "")'

_CHOICE_OF_RIGHTS = """\
<fieldset>
<legend>It will be able to</legend>
<label><input type="radio" name="rights" value="all"{all}>
 read, change and delete everything</label>
<label><input type="radio" name="rights" value="read"{read}> only read</label>
</fieldset>"""

_READING_ONLY = """\
<p id="rights">It will be able to <strong>read everything</strong>, and change nothing.</p>
<input type="hidden" name="rights" value="read">"""

_DIRECTIONS = """\
<p>To connect an assistant, add a connector or MCP server in its settings, with this URL:</p>
<section><p id="url">{url}</p></section>
<p>The assistant then brings you back here to sign in.</p>"""


class Consent(NamedTuple):
    """What the owner is asked to allow."""

    issuer: str
    space: str
    server_is_read_only: bool
    client_id: str
    client_name: str
    redirect_uri: str


class Attempt(NamedTuple):
    """What the owner had entered in a form that must be shown again, and why it must."""

    notice: str = ""
    username: str = ""
    read_only: bool = False


class Pages:
    def __init__(self) -> None:
        self._style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
        # No form-action: Chromium applies it to the redirects that follow, even the client's own.
        # No Cross-Origin-Opener-Policy: it cuts a login in a popup off from its opener.
        policy = (
            "default-src 'none'; base-uri 'none'; frame-ancestors 'none';"
            f" style-src {_hash_source(self._style)}; script-src {_hash_source(_FORGET_POST)}"
        )
        self.headers = [
            ("Cache-Control", "no-store"),
            ("Content-Security-Policy", policy),
            ("Referrer-Policy", "same-origin"),
            ("X-Content-Type-Options", "nosniff"),
            ("X-Frame-Options", "DENY"),
        ]

    def form(self, consent: Consent, ticket: str, attempt: Attempt) -> Reply:
        is_local = stays_on_device(consent.redirect_uri)
        choice = _CHOICE_OF_RIGHTS.format(
            all=" checked" * (not attempt.read_only), read=" checked" * attempt.read_only
        )
        # At first nothing has focus: on a phone, that would scroll past who gets access.
        focus = ' autofocus aria-describedby="notice"' if attempt.notice else ""
        content = _FORM.format(
            recipient="Access goes to a program on this device" if is_local else "Access goes to",
            destination=escape(destination(consent.redirect_uri)),
            client=_describe_client(consent),
            rights=_READING_ONLY if consent.server_is_read_only else choice,
            ticket=escape(ticket),
            username=escape(attempt.username),
            username_focus="" if attempt.username else focus,
            password_focus=focus if attempt.username else "",
        )
        if attempt.notice:
            content += f"\n<script>{_FORGET_POST}</script>"
        space = f"“{consent.space}” " if consent.space else ""
        title = f"Allow access to your {space}memory?"
        server = consent.issuer.partition("://")[2]
        return self._page(200, title, server, _alert(attempt.notice) + content)

    def problem(self, status: int, cause: str, advice: str) -> Reply:
        content = f"{_alert(cause)}<p>{escape(advice)}</p>"
        return self._page(status, "Could not sign in", "Memory server", content)

    def used_link(self, *, was_allowed: bool) -> Reply:
        outcome = "You signed in and allowed" if was_allowed else "You denied"
        content = (
            f"<p>{outcome} this request, and a link works only once.</p>\n"
            "<p>You can close this page. If you need to, connect again from the app.</p>"
        )
        return self._page(400, "This link was already used", "Memory server", content)

    def directions(self, url: str) -> Reply:
        content = _DIRECTIONS.format(url=escape(url))
        return self._page(401, "Connect from your assistant", "Memory server", content)

    def _page(self, status: int, title: str, server: str, content: str) -> Reply:
        html = _PAGE.format(
            title=escape(title), style=self._style, server=escape(server), content=content
        )
        return Reply(status, html, self.headers)


def _hash_source(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _describe_client(consent: Consent) -> str:
    name = f"<q><bdi>{escape(consent.client_name)}</bdi></q>"
    if names_document(consent.client_id):
        return (
            f"It calls itself {name}, in a description at {escape(destination(consent.client_id))}."
        )
    if consent.client_name:
        return f"It calls itself {name}, a name that anyone could choose."
    return "It gave no name."


def _alert(text: str) -> str:
    return f'<p id="notice" role="alert">{escape(text)}</p>\n' if text else ""
