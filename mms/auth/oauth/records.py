"""Reading and changing the store's rows. Secrets come in as plaintext and are hashed here."""

import json
import logging
from typing import Any

from mms.auth.bearer import digest
from mms.auth.oauth.models import Approval, Client, Code, Family, RefreshToken, Token
from mms.database import Connection
from mms.times import DAY

CODE_LIFETIME = 10 * 60_000
ACCESS_LIFETIME = 60 * 60_000
REFRESH_LIFETIME = 30 * DAY
ACCESS_TOKENS_PER_FAMILY = 100
CLIENTS_WITHOUT_LOGIN = 1_000
DECISIONS_OF_EACH_KIND = 1_000

_FAMILY = ", ".join(Family._fields)

log = logging.getLogger(__name__)


class Records:
    """The store as one request sees it.

    A code or token is not found if it has expired by `now`, or belongs to another issuer (the
    audience check), or was granted under a user and password with another `fingerprint`.
    """

    def __init__(self, db: Connection, issuer: str, fingerprint: bytes | None, now: int) -> None:
        self._db = db
        self._fingerprint = fingerprint
        self.issuer = issuer
        self.now = now

    def under_any_password(self) -> "Records":
        return Records(self._db, self.issuer, None, self.now)

    def client(self, client_id: str) -> Client | None:
        row = self._db.execute(
            "SELECT name, redirect_uris, secret_hash FROM mms_oauth_client WHERE id = ?",
            (client_id,),
        ).fetchone()
        return Client(client_id, row[0], json.loads(row[1]), row[2]) if row else None

    def add_client(self, client: Client, fresh_for: int = 0) -> None:
        """Only clients that never logged in make room: the others would be stuck with their id."""
        uris = json.dumps(client.redirect_uris)
        self._db.execute(
            "INSERT INTO mms_oauth_client (id, name, redirect_uris, secret_hash, fresh_until)"
            " VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT (id) DO UPDATE SET name = ?2, redirect_uris = ?3, fresh_until = ?5",
            (client.id, client.name, uris, client.secret_hash, self.now + fresh_for),
        )
        self._keep_newest("mms_oauth_client", CLIENTS_WITHOUT_LOGIN, "NOT has_logged_in")

    def has_fresh_document(self, client_id: str) -> bool:
        return self._exists(
            "mms_oauth_client WHERE id = ? AND fresh_until > ?", client_id, self.now
        )

    def decision(self, request: bytes) -> bool | None:
        """Whether the owner allowed a request, or None if it is unanswered."""
        row = self._db.execute(
            "SELECT is_allowed FROM mms_oauth_decision WHERE request = ?", (request,)
        ).fetchone()
        return bool(row[0]) if row else None

    def add_decision(self, request: bytes, *, is_allowed: bool) -> None:
        """Denying takes no password, so denials must not be able to push approvals out."""
        self._db.execute(
            "INSERT OR IGNORE INTO mms_oauth_decision (request, is_allowed) VALUES (?, ?)",
            (request, is_allowed),
        )
        self._keep_newest(
            "mms_oauth_decision", DECISIONS_OF_EACH_KIND, "is_allowed = ?", is_allowed
        )

    def awaits_exchange(self, request: bytes) -> bool:
        """Whether the request was given a code that the client has yet to use."""
        return self._exists(
            "mms_oauth_code JOIN mms_oauth_family ON id = family_id"
            " WHERE request = ? AND NOT is_used AND expires_at > ?",
            request,
            self.now,
        )

    def start_family(self, client: Client, scope: str, approval: Approval) -> Family:
        self._adopt_password()
        self._db.execute("UPDATE mms_oauth_client SET has_logged_in = 1 WHERE id = ?", (client.id,))
        request, uri, read_only = approval
        self._db.execute(
            "INSERT INTO mms_oauth_family"
            " (client_id, issuer, scope, name, request, callback, read_only, created_at)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (client.id, self.issuer, scope, client.name, request, uri, read_only, self.now),
        )
        id = self._db.last_insert_rowid()
        return Family(id, client.id, scope, client.name, uri, read_only, None)

    def has_family(self, id: int) -> bool:
        return self._exists("mms_oauth_family WHERE id = ?", id)

    def note_use(self, family_id: int, at: int) -> None:
        self._db.execute(
            "UPDATE mms_oauth_family SET last_used_at = ? WHERE id = ?", (at, family_id)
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
        # A double tap on the login button makes two codes, of which only one may become a login.
        self._db.execute(
            "DELETE FROM mms_oauth_family"
            " WHERE id != ?1 AND request = (SELECT request FROM mms_oauth_family WHERE id = ?1)",
            (code.family.id,),
        )

    def access_token(self, token: str) -> Token | None:
        row = self._find("mms_oauth_access_token", token)
        return Token(*row) if row else None

    def add_access_token(self, token: str, family: Family) -> None:
        self._db.execute(
            "INSERT INTO mms_oauth_access_token (hash, family_id, expires_at) VALUES (?, ?, ?)",
            (digest(token), family.id, self.now + ACCESS_LIFETIME),
        )
        self.note_use(family.id, self.now)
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

    def _adopt_password(self) -> None:
        """A sign-in shows that a changed password is no typo, so the old one's logins now end."""
        self._db.execute(
            "UPDATE mms_oauth_state SET fingerprint = ?1 WHERE fingerprint IS NOT ?1",
            (self._fingerprint,),
        )
        if self._db.changes():
            self._db.execute("DELETE FROM mms_oauth_family")
            if self._db.changes():
                log.warning("Deleted the logins that were made with the earlier user or password.")

    def _find(self, table: str, secret: str, *columns: str) -> tuple[Any, ...] | None:
        """The family of a code or token, followed by `columns` of its own row."""
        row = self._db.execute(
            f"SELECT {', '.join((_FAMILY, *columns))} FROM {table}"
            " JOIN mms_oauth_family ON id = family_id"
            " WHERE hash = ?1 AND expires_at > ?2 AND issuer = ?3"
            " AND (?4 IS NULL OR ?4 = (SELECT fingerprint FROM mms_oauth_state))",
            (digest(secret), self.now, self.issuer, self._fingerprint),
        ).fetchone()
        width = len(Family._fields)
        return (Family(*row[:width]), *row[width:]) if row else None

    def _exists(self, rows: str, *values: object) -> bool:
        return bool(self._db.execute(f"SELECT 1 FROM {rows} LIMIT 1", values).fetchall())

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
