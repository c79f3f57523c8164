-- History. A change is one write, and its edits are the primitive steps that made it.

CREATE TABLE change (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    tool TEXT NOT NULL,
    client TEXT,
    -- A change, its undo, the undo of that and so on form a chain, named after the first.
    chain INTEGER,  -- NULL on the first
    undone_by INTEGER,
    permanent INTEGER NOT NULL  -- it made or held a permanent deletion, so it cannot be undone
);
CREATE INDEX change_by_chain ON change (chain) WHERE chain IS NOT NULL;

CREATE TABLE edit (
    change_id INTEGER NOT NULL,
    step INTEGER NOT NULL,
    kind TEXT NOT NULL,
    entity_id INTEGER NOT NULL,
    entity_name TEXT NOT NULL,  -- as it was then
    other_id INTEGER,  -- a relation's far end, or the entity that this one was merged into
    old TEXT,  -- JSON, NULL for an addition
    new TEXT,  -- JSON, NULL for a removal
    freed_name TEXT,  -- a name or alias given up here: how a deleted entity is found
    PRIMARY KEY (change_id, step)
) WITHOUT ROWID;
CREATE INDEX edit_by_entity ON edit (entity_id);
CREATE INDEX edit_by_other ON edit (other_id) WHERE other_id IS NOT NULL;
CREATE INDEX edit_by_freed_name ON edit (freed_name) WHERE freed_name IS NOT NULL;
CREATE INDEX edit_by_merge ON edit (other_id) WHERE kind = 'entity' AND other_id IS NOT NULL;
