"""The login page's HTML. It has no script and loads nothing; every value is escaped."""

import base64
import hashlib
from html import escape
from pathlib import Path
from typing import NamedTuple

from mms.auth.oauth.messages import Reply
from mms.auth.oauth.urls import destination, stays_on_device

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

# Allow comes first, as the first button is the one that Enter presses.
_FORM = """\
<section>
<p class="label">{recipient}</p>
<p id="destination">{destination}</p>
<p id="client">{client}</p>
</section>
<p>It will be able to <strong>read, change and delete everything</strong> in your memory.
Allow this only if you started connecting just now.</p>
<form method="post" action="authorize">
{notice}
<input type="hidden" name="ticket" value="{ticket}">
<label for="username">Username</label>
<input id="username" name="username" autocomplete="username" autocapitalize="none"
 autocorrect="off" spellcheck="false" required>
<label for="password">Password</label>
<input id="password" name="password" type="password" autocomplete="current-password" required>
<div class="buttons">
<button name="decision" value="allow">Sign in and allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</div>
</form>"""


class Consent(NamedTuple):
    issuer: str
    client_name: str
    redirect_uri: str


class Pages:
    def __init__(self) -> None:
        self._style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
        style_hash = base64.b64encode(hashlib.sha256(self._style.encode()).digest()).decode()
        # No form-action: Chromium applies it to the redirects that follow, even the client's own.
        # No Cross-Origin-Opener-Policy: it cuts a login in a popup off from its opener.
        policy = (
            "default-src 'none'; base-uri 'none'; frame-ancestors 'none';"
            f" style-src 'sha256-{style_hash}'"
        )
        self.headers = [
            ("Cache-Control", "no-store"),
            ("Content-Security-Policy", policy),
            ("Referrer-Policy", "same-origin"),
            ("X-Content-Type-Options", "nosniff"),
            ("X-Frame-Options", "DENY"),
        ]

    def form(self, consent: Consent, ticket: str, notice: str) -> Reply:
        is_local = stays_on_device(consent.redirect_uri)
        name = f"<q><bdi>{escape(consent.client_name)}</bdi></q>"
        content = _FORM.format(
            recipient="Access goes to a program on this device" if is_local else "Access goes to",
            destination=escape(destination(consent.redirect_uri)),
            client=f"It calls itself {name}, a name that anyone could choose."
            if consent.client_name
            else "It gave no name.",
            notice=_alert(notice) if notice else "",
            ticket=escape(ticket),
        )
        server = consent.issuer.partition("://")[2]
        return self._page(200, "Allow access to your memory?", server, content)

    def problem(self, status: int, cause: str, advice: str) -> Reply:
        content = f"{_alert(cause)}\n<p>No access was given. {escape(advice)}</p>"
        return self._page(status, "Could not sign in", "Memory server", content)

    def _page(self, status: int, title: str, server: str, content: str) -> Reply:
        html = _PAGE.format(title=title, style=self._style, server=escape(server), content=content)
        return Reply(status, html, self.headers)


def _alert(text: str) -> str:
    return f'<p role="alert">{escape(text)}</p>'
