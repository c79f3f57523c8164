-- What `mms access` shows of a login. Version 1 kept no times, so its logins have none at first.
ALTER TABLE mms_oauth_family ADD COLUMN name TEXT NOT NULL DEFAULT '';  -- the client's, at login
ALTER TABLE mms_oauth_family ADD COLUMN callback TEXT NOT NULL DEFAULT '';  -- where its code went
ALTER TABLE mms_oauth_family ADD COLUMN read_only INTEGER NOT NULL DEFAULT 0;
ALTER TABLE mms_oauth_family ADD COLUMN created_at INTEGER;
ALTER TABLE mms_oauth_family ADD COLUMN last_used_at INTEGER;
ALTER TABLE mms_oauth_family ADD COLUMN request BLOB;  -- see mms_oauth_decision

-- An old login's redirect is known while its code lasts, or if its client has only one.
UPDATE mms_oauth_family AS family
SET name = client.name,
    callback = coalesce(
        (SELECT redirect_uri FROM mms_oauth_code WHERE family_id = family.id),
        iif(json_array_length(client.redirect_uris) = 1, client.redirect_uris ->> 0, '')
    )
FROM mms_oauth_client AS client
WHERE client.id = family.client_id;

-- The requests to /authorize that the owner has answered, so that a link works once.
CREATE TABLE mms_oauth_decision (
    position INTEGER PRIMARY KEY,
    request BLOB NOT NULL UNIQUE,  -- a hash of the parameters that tell one request from another
    is_allowed INTEGER NOT NULL
);

-- For a client whose id is the URL of a metadata document: when to fetch that again.
ALTER TABLE mms_oauth_client ADD COLUMN fresh_until INTEGER NOT NULL DEFAULT 0;

UPDATE mms_oauth_state SET version = 2;
