"""The logins as their owner sees and ends them, from outside the server. Loads no Authlib."""

from pathlib import Path

from mms.auth.credentials import Credential, same_name
from mms.auth.oauth.schema import explaining_failure, open_store_file
from mms.auth.oauth.urls import destination
from mms.database.connection import transaction


def login_name(client_name: str, redirect_uri: str) -> str:
    return client_name or (destination(redirect_uri) if redirect_uri else "unnamed")


def list_logins(store: Path, now: int) -> list[Credential]:
    """Those that hold a refresh token. One whose code was never exchanged gives no access."""
    if not store.exists():
        return []
    with open_store_file(store) as db, explaining_failure(store):
        rows = db.execute(
            "SELECT name, callback, read_only, created_at, last_used_at FROM mms_oauth_family"
            " WHERE id IN (SELECT family_id FROM mms_oauth_refresh_token WHERE expires_at > ?)"
            " ORDER BY id",
            (now,),
        ).fetchall()
    return [
        Credential(
            "login", login_name(name, uri), bool(read_only), made, used, uri and destination(uri)
        )
        for name, uri, read_only, made, used in rows
    ]


def end_logins(store: Path, name: str) -> int:
    """End every login of that name, with its codes and tokens. Returns how many there were."""
    if not store.exists():
        return 0
    with open_store_file(store) as db, explaining_failure(store), transaction(db):
        rows = db.execute("SELECT id, name, callback FROM mms_oauth_family").fetchall()
        ended = [(id,) for id, client, uri in rows if same_name(login_name(client, uri), name)]
        db.executemany("DELETE FROM mms_oauth_family WHERE id = ?", ended)
    return len(ended)
