"""Authentication by a bearer token that the owner handed out."""

import hashlib
import hmac
from collections.abc import Callable, Sequence

from mms.protocol.asgi import App, Login, Receive, Refusal, Scope, Send, bearer_token

# Says whose a token is, or gives None if it does not know the token.
TokenCheck = Callable[[str], Login | None]


def digest(secret: str) -> bytes:
    # A password from the environment may hold bytes that are not UTF-8.
    return hashlib.sha256(secret.encode(errors="surrogatepass")).digest()


def fixed_token(token: str) -> TokenCheck:
    """The check for `--auth-bearer`. Comparing digests hides even the token's length."""
    expected = digest(token.strip().encode(errors="surrogateescape").decode("latin-1"))
    login = Login("fixed token")
    return lambda offered: login if hmac.compare_digest(digest(offered), expected) else None


def identify(token: str, checks: Sequence[TokenCheck]) -> Login | None:
    return next((login for check in checks if (login := check(token))), None) if token else None


def require_bearer(app: App, *checks: TokenCheck) -> App:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        offered = bearer_token(scope)
        if not offered:
            raise _unauthorized("Send the header `Authorization: Bearer TOKEN`.", "Bearer")
        scope["login"] = identify(offered, checks)
        if scope["login"] is None:
            reason = "The bearer token is wrong, or was revoked."
            raise _unauthorized(reason, 'Bearer error="invalid_token"')
        await app(scope, receive, send)

    return guarded


def _unauthorized(reason: str, challenge: str) -> Refusal:
    return Refusal(401, reason, headers=[("www-authenticate", challenge)])
