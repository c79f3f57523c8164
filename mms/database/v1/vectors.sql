-- Search by meaning. Both tables stay empty until a process runs with --semantic.

-- At most one row: the model that made the vectors.
CREATE TABLE embedder (
    model TEXT NOT NULL,  -- as the user named it
    digest TEXT NOT NULL,  -- of its files and of how mms uses them
    epoch INTEGER NOT NULL,  -- random, and drawn again when the vectors are swapped wholesale
    vector_count INTEGER NOT NULL,
    last_serial INTEGER NOT NULL,
    -- Who stored vectors last and, if work was left, when. Others keep off while it goes on.
    worker INTEGER NOT NULL,
    worked_at INTEGER NOT NULL
);

CREATE TABLE vector (
    id INTEGER NOT NULL UNIQUE,  -- the observation's
    serial INTEGER PRIMARY KEY,  -- in order of storing, so that a process can read what is new
    components BLOB NOT NULL  -- one signed byte each
);

-- A vector is made from an observation's text and its entity's name, and goes when either does,
-- whichever process made the change. An observation is reworded by deleting and inserting it.
CREATE TRIGGER vector_of_deleted AFTER DELETE ON observation
WHEN EXISTS (SELECT 1 FROM vector WHERE id = old.id)
BEGIN
    DELETE FROM vector WHERE id = old.id;
    UPDATE embedder SET vector_count = vector_count - 1;
END;

CREATE TRIGGER vectors_of_renamed AFTER UPDATE OF name ON entity
BEGIN
    DELETE FROM vector WHERE id >= old.id << 24 AND id < (old.id + 1) << 24;
    UPDATE embedder SET vector_count = vector_count - changes();
END;
