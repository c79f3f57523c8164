-- One row if 0.1.0 or the Go server made this file. They kept the memory named notes.2025 in
-- notes.db, and that name must still lead here.
CREATE TABLE inherited (name TEXT);  -- that name, or NULL if it was upgraded under a usual one
