-- Times are milliseconds since 1970. Codes, tokens and secrets are here only as SHA-256 hashes.
-- The file may also hold the Go server's tables: hence the prefix, and a version in a row.

-- Always one row.
CREATE TABLE mms_oauth_state (
    version INTEGER NOT NULL,
    salt BLOB NOT NULL,
    fingerprint BLOB  -- scrypt of the user and password that the logins were made with
);
INSERT INTO mms_oauth_state VALUES (1, randomblob(16), NULL);

CREATE TABLE mms_oauth_client (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,  -- a JSON list
    secret_hash BLOB,  -- NULL for a public client
    has_logged_in INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX mms_oauth_newcomer ON mms_oauth_client (position) WHERE NOT has_logged_in;

CREATE TABLE mms_oauth_family (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used twice, since sessions are bound to it
    client_id TEXT NOT NULL,
    issuer TEXT NOT NULL,
    scope TEXT NOT NULL
);

CREATE TABLE mms_oauth_code (
    hash BLOB PRIMARY KEY,
    family_id INTEGER NOT NULL UNIQUE REFERENCES mms_oauth_family ON DELETE CASCADE,
    expires_at INTEGER NOT NULL,
    redirect_uri TEXT,  -- as sent to /authorize
    challenge TEXT NOT NULL,
    is_used INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE mms_oauth_access_token (
    position INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    family_id INTEGER NOT NULL REFERENCES mms_oauth_family ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
);
CREATE INDEX mms_oauth_access_by_family ON mms_oauth_access_token (family_id);

CREATE TABLE mms_oauth_refresh_token (
    hash BLOB PRIMARY KEY,
    family_id INTEGER NOT NULL REFERENCES mms_oauth_family ON DELETE CASCADE,
    expires_at INTEGER NOT NULL,
    grace_ends_at INTEGER,  -- NULL for the head, the family's one live token
    salt BLOB  -- with the token itself, gives its successor; erased once the grace is over
) WITHOUT ROWID;
CREATE INDEX mms_oauth_refresh_by_family ON mms_oauth_refresh_token (family_id);
CREATE UNIQUE INDEX mms_oauth_head ON mms_oauth_refresh_token (family_id)
    WHERE grace_ends_at IS NULL;
