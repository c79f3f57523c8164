-- The graph. Times are milliseconds since 1970. No id or position is ever used twice, since
-- undo and cursors refer to rows that may be gone.

-- Always one row. last_change_id doubles as the graph's revision.
CREATE TABLE state (
    last_change_id INTEGER NOT NULL,
    last_entity_id INTEGER NOT NULL,
    last_relation_id INTEGER NOT NULL,
    entity_count INTEGER NOT NULL,
    observation_count INTEGER NOT NULL,
    relation_count INTEGER NOT NULL
);
INSERT INTO state VALUES (0, 0, 0, 0, 0, 0);

CREATE TABLE entity (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    use_count INTEGER NOT NULL,
    next_position INTEGER NOT NULL,
    observation_count INTEGER NOT NULL,
    relation_count INTEGER NOT NULL,
    name_key TEXT NOT NULL  -- the name without case, spacing or punctuation
);
CREATE INDEX entity_by_key ON entity (name_key);
CREATE INDEX entity_by_use ON entity (used_at);

CREATE TABLE alias (
    name TEXT PRIMARY KEY,
    entity_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    name_key TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX alias_by_entity ON alias (entity_id, position);
CREATE INDEX alias_by_key ON alias (name_key);

CREATE TABLE observation (
    id INTEGER PRIMARY KEY,  -- entity id << 24 | position, so that an entity is a range of ids
    content TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER,
    source TEXT,
    confidence REAL,
    tags TEXT,  -- a JSON list, never empty
    fingerprint INTEGER NOT NULL,  -- entity id << 32 | CRC-32 of the content, to find repeats
    words TEXT NOT NULL  -- exactly what the search index was given
);
CREATE INDEX observation_by_fingerprint ON observation (fingerprint);

CREATE TABLE relation (
    id INTEGER PRIMARY KEY,
    from_id INTEGER NOT NULL,
    to_id INTEGER NOT NULL,
    type TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    UNIQUE (from_id, to_id, type)
);
CREATE INDEX relation_by_from ON relation (from_id);
CREATE INDEX relation_by_to ON relation (to_id);

CREATE TABLE type_count (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,  -- 'entity' or 'relation'
    type TEXT NOT NULL,
    count INTEGER NOT NULL,
    UNIQUE (kind, type)
);
