-- What each import found in a file, as keyed hashes. store/readings.py has the design.
CREATE TABLE reading (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    key_id BLOB NOT NULL,  -- tells whether the key at hand is the one that made these hashes
    change_id INTEGER,  -- NULL if the import changed nothing
    undone INTEGER NOT NULL,
    added BLOB NOT NULL,  -- in the file now, and not at its last reading
    gone BLOB NOT NULL,  -- in the file then, and not now
    ended BLOB NOT NULL  -- those of `gone` that the import made past
);
CREATE INDEX reading_by_path ON reading (path);
CREATE INDEX reading_by_change ON reading (change_id);

-- An import that was undone has read nothing. This outlasts the pruning of history.
CREATE TRIGGER reading_follows_undo AFTER UPDATE OF undone_by ON change BEGIN
    UPDATE reading SET undone = new.undone_by IS NOT NULL WHERE change_id = new.id;
END;
