"""The documents from which a client learns where and how to sign in (RFC 8414 and RFC 9728)."""

from typing import Any
from urllib.parse import quote, unquote, urlsplit

from mms.auth.oauth.models import AUTH_METHODS, FULL_ACCESS, GRANT_TYPES, OFFLINE_ACCESS
from mms.auth.oauth.urls import origin

_RESOURCE = "/.well-known/oauth-protected-resource"
_SERVER = "/.well-known/oauth-authorization-server"


def document_at(
    path: str, issuer: str, endpoint: str, *, client_documents: bool
) -> dict[str, Any] | None:
    """Under an issuer with a path, clients look for that path after the well-known one."""
    prefix = unquote(urlsplit(issuer).path)
    if path in (_SERVER, _SERVER + prefix):
        optional = {"client_id_metadata_document_supported": True} if client_documents else {}
        return _server(issuer) | optional
    if path in (_RESOURCE, _RESOURCE + prefix):
        return _resource(issuer, issuer)
    if path in (_RESOURCE + endpoint, _RESOURCE + prefix + endpoint):
        return _resource(issuer + quote(endpoint), issuer)
    return None


def challenge(issuer: str, endpoint: str, *, had_token: bool) -> str:
    """The WWW-Authenticate header of a 401, where a client's discovery starts."""
    document = origin(issuer) + _RESOURCE + urlsplit(issuer).path + quote(endpoint)
    error = 'error="invalid_token", ' if had_token else ""
    return f'Bearer {error}resource_metadata="{document}", scope="{FULL_ACCESS}"'


def _resource(url: str, issuer: str) -> dict[str, Any]:
    return {
        "resource": url,
        "authorization_servers": [issuer],
        "resource_name": "Memory MCP Server",
        "scopes_supported": [FULL_ACCESS],
        "bearer_methods_supported": ["header"],
    }


def _server(issuer: str) -> dict[str, Any]:
    return {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/authorize",
        "token_endpoint": f"{issuer}/token",
        "registration_endpoint": f"{issuer}/register",
        "revocation_endpoint": f"{issuer}/revoke",
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "scopes_supported": [FULL_ACCESS, OFFLINE_ACCESS],
        "authorization_response_iss_parameter_supported": True,
    }
