-- Pairs that detect_conflicts leaves out. See mms/graph/dismissals.py.
CREATE TABLE dismissal (
    subject TEXT NOT NULL,  -- 'observation' or 'entity': the table that the ids are of
    first_id INTEGER NOT NULL,
    second_id INTEGER NOT NULL,
    PRIMARY KEY (subject, first_id, second_id)
) WITHOUT ROWID;
CREATE INDEX dismissal_by_second ON dismissal (subject, second_id);
