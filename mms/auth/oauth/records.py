"""Reading and changing the store's rows. Secrets come in as plaintext and are hashed here."""

import json
from typing import Any

from mms.auth.oauth.models import Client, Code, Family, RefreshToken, Token, digest
from mms.database import Connection
from mms.times import DAY

CODE_LIFETIME = 10 * 60_000
ACCESS_LIFETIME = 60 * 60_000
REFRESH_LIFETIME = 30 * DAY
ACCESS_TOKENS_PER_FAMILY = 100
CLIENTS_WITHOUT_LOGIN = 1_000


class Records:
    """The store as one request sees it.

    A code or token that has expired by `now`, or that belongs to another issuer, is not found.
    The latter is the audience check.
    """

    def __init__(self, db: Connection, issuer: str, now: int) -> None:
        self._db = db
        self.issuer = issuer
        self.now = now

    def client(self, client_id: str) -> Client | None:
        row = self._db.execute(
            "SELECT name, redirect_uris, secret_hash FROM mms_oauth_client WHERE id = ?",
            (client_id,),
        ).fetchone()
        return Client(client_id, row[0], json.loads(row[1]), row[2]) if row else None

    def add_client(self, client: Client) -> None:
        """Only clients that never logged in make room: the others would be stuck with their id."""
        self._db.execute(
            "INSERT INTO mms_oauth_client (id, name, redirect_uris, secret_hash)"
            " VALUES (?, ?, ?, ?)",
            (client.id, client.name, json.dumps(client.redirect_uris), client.secret_hash),
        )
        self._keep_newest("mms_oauth_client", CLIENTS_WITHOUT_LOGIN, "NOT has_logged_in")

    def start_family(self, client: Client, scope: str) -> Family:
        self._db.execute("UPDATE mms_oauth_client SET has_logged_in = 1 WHERE id = ?", (client.id,))
        [(family_id,)] = self._db.execute(
            "INSERT INTO mms_oauth_family (client_id, issuer, scope) VALUES (?, ?, ?) RETURNING id",
            (client.id, self.issuer, scope),
        )
        return Family(family_id, client.id, scope)

    def has_family(self, id: int) -> bool:
        return bool(
            self._db.execute("SELECT 1 FROM mms_oauth_family WHERE id = ?", (id,)).fetchone()
        )

    def end_family(self, family: Family) -> None:
        self._db.execute("DELETE FROM mms_oauth_family WHERE id = ?", (family.id,))

    def code(self, code: str) -> Code | None:
        row = self._find("mms_oauth_code", code, "redirect_uri", "challenge", "is_used")
        return Code(*row) if row else None

    def add_code(self, code: str, family: Family, redirect_uri: str | None, challenge: str) -> None:
        self._db.execute(
            "INSERT INTO mms_oauth_code (hash, family_id, expires_at, redirect_uri, challenge)"
            " VALUES (?, ?, ?, ?, ?)",
            (digest(code), family.id, self.now + CODE_LIFETIME, redirect_uri, challenge),
        )

    def use_code(self, code: Code) -> None:
        self._db.execute(
            "UPDATE mms_oauth_code SET is_used = 1 WHERE family_id = ?", (code.family.id,)
        )

    def access_token(self, token: str) -> Token | None:
        row = self._find("mms_oauth_access_token", token)
        return Token(*row) if row else None

    def add_access_token(self, token: str, family: Family) -> None:
        self._db.execute(
            "INSERT INTO mms_oauth_access_token (hash, family_id, expires_at) VALUES (?, ?, ?)",
            (digest(token), family.id, self.now + ACCESS_LIFETIME),
        )
        self._keep_newest(
            "mms_oauth_access_token", ACCESS_TOKENS_PER_FAMILY, "family_id = ?", family.id
        )

    def remove_access_token(self, token: str) -> None:
        self._db.execute("DELETE FROM mms_oauth_access_token WHERE hash = ?", (digest(token),))

    def refresh_token(self, token: str) -> RefreshToken | None:
        row = self._find("mms_oauth_refresh_token", token, "grace_ends_at", "salt")
        if row is None:
            return None
        family, grace_ends_at, salt = row
        is_head = grace_ends_at is None
        return RefreshToken(family, is_head, not is_head and grace_ends_at <= self.now, salt)

    def add_refresh_token(self, token: str, family: Family) -> None:
        self._db.execute(
            "INSERT INTO mms_oauth_refresh_token (hash, family_id, expires_at) VALUES (?, ?, ?)",
            (digest(token), family.id, self.now + REFRESH_LIFETIME),
        )

    def retire_refresh_token(self, token: str, salt: bytes, grace: int) -> None:
        self._db.execute(
            "UPDATE mms_oauth_refresh_token SET grace_ends_at = ?, salt = ? WHERE hash = ?",
            (self.now + grace, salt if grace else None, digest(token)),
        )

    def _find(self, table: str, secret: str, *columns: str) -> tuple[Any, ...] | None:
        """The family of a code or token, followed by `columns` of its own row."""
        row = self._db.execute(
            f"SELECT {', '.join(('id', 'client_id', 'scope', *columns))} FROM {table}"
            " JOIN mms_oauth_family ON id = family_id"
            " WHERE hash = ? AND expires_at > ? AND issuer = ?",
            (digest(secret), self.now, self.issuer),
        ).fetchone()
        return (Family(*row[:3]), *row[3:]) if row else None

    def _keep_newest(self, table: str, count: int, condition: str, *values: int) -> None:
        self._db.execute(
            f"DELETE FROM {table} WHERE position IN (SELECT position FROM {table}"
            f" WHERE {condition} ORDER BY position DESC LIMIT -1 OFFSET ?)",
            (*values, count),
        )


def sweep(db: Connection, now: int) -> None:
    """Delete what has expired, and the salts of tokens whose grace is over."""
    tables = ("mms_oauth_code", "mms_oauth_access_token", "mms_oauth_refresh_token")
    for table in tables:
        db.execute(f"DELETE FROM {table} WHERE expires_at <= ?", (now,))
    in_use = " UNION ".join(f"SELECT family_id FROM {table}" for table in tables)
    db.execute(f"DELETE FROM mms_oauth_family WHERE id NOT IN ({in_use})")
    db.execute(
        "UPDATE mms_oauth_refresh_token SET salt = NULL WHERE salt NOT NULL AND grace_ends_at <= ?",
        (now,),
    )
