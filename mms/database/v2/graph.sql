-- Settings that belong to the memory, and so hold for every process that opens it.
CREATE TABLE setting (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
