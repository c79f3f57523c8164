"""Authentication by one fixed token."""

import hashlib
import hmac

from mms.protocol.asgi import App, Receive, Refusal, Scope, Send, bearer_token


def require_bearer(app: App, token: str) -> App:
    # Digests are compared, so that the time taken does not even tell the token's length.
    expected = hashlib.sha256(token.strip().encode(errors="surrogateescape")).digest()

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        offered = bearer_token(scope)
        if not offered:
            raise _unauthorized("Send the header `Authorization: Bearer TOKEN`.", "Bearer")
        if not hmac.compare_digest(hashlib.sha256(offered.encode("latin-1")).digest(), expected):
            raise _unauthorized("The bearer token is wrong.", 'Bearer error="invalid_token"')
        await app(scope, receive, send)

    return guarded


def _unauthorized(reason: str, challenge: str) -> Refusal:
    return Refusal(401, reason, headers=[("www-authenticate", challenge)])
