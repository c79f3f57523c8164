-- When facts and relations hold. valid_from and valid_until are ISO dates or times, as users see
-- them; starts_at and ends_at are the moments that they come to. All are NULL if unknown.
-- 576460752303423488 is the bit PAST: see mms/database/ids.py.

ALTER TABLE observation ADD COLUMN valid_from TEXT;
ALTER TABLE observation ADD COLUMN valid_until TEXT;
ALTER TABLE observation ADD COLUMN series INTEGER;  -- shared by the wordings of one fact
ALTER TABLE observation ADD COLUMN starts_at INTEGER;
ALTER TABLE observation ADD COLUMN ends_at INTEGER;
CREATE INDEX observation_scheduled ON observation (id, starts_at, ends_at)
WHERE +id < 576460752303423488
    AND (ends_at IS NOT NULL OR starts_at > coalesce(updated_at, created_at));

-- Made afresh to be rid of its UNIQUE constraint: a relation can hold, end, and hold again.
ALTER TABLE relation RENAME TO old_relation;
CREATE TABLE relation (
    id INTEGER PRIMARY KEY,
    from_id INTEGER NOT NULL,
    to_id INTEGER NOT NULL,
    type TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    valid_from TEXT,
    valid_until TEXT,
    starts_at INTEGER,
    ends_at INTEGER
);
INSERT INTO relation (id, from_id, to_id, type, created_at) SELECT * FROM old_relation;
DROP TABLE old_relation;
CREATE INDEX relation_by_ends ON relation (from_id, to_id, type);
CREATE INDEX relation_by_from ON relation (from_id);
CREATE INDEX relation_by_to ON relation (to_id);
CREATE INDEX relation_scheduled ON relation (ends_at, from_id, to_id)
WHERE id < 576460752303423488 AND ends_at IS NOT NULL;

-- Its observations and relations with the bit PAST. Every other count is of the rows without it.
ALTER TABLE entity ADD COLUMN past_count INTEGER NOT NULL DEFAULT 0;
-- For "newest first", in which an entity known only as the end of a relation comes last.
CREATE INDEX entity_by_age ON entity (type != 'unknown', created_at);

-- Settings that belong to the memory, and so hold for every process that opens it.
CREATE TABLE setting (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
