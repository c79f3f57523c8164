-- The other files that are known to hold some of this memory.
CREATE TABLE copy (
    path TEXT PRIMARY KEY,
    role TEXT NOT NULL,  -- what it is, in words for the user
    -- Set for a file that an older server may still write to: how it was when it was read.
    size INTEGER,
    modified_ns INTEGER,
    digest TEXT,
    unread INTEGER NOT NULL DEFAULT 0  -- records in it that could not be read
) WITHOUT ROWID;

-- The Go server would add its own tables to this file, then serve an empty memory from them and
-- keep new facts where mms never looks. With the name of its first table taken, it stops instead.
CREATE VIEW entities AS SELECT 'This database belongs to mms.' AS note;
