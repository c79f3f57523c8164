-- The observations with the bit PAST (576460752303423488), which get vectors like any others.
ALTER TABLE state ADD COLUMN past_observation_count INTEGER NOT NULL DEFAULT 0;

DROP TRIGGER vectors_of_renamed;
CREATE TRIGGER vectors_of_renamed AFTER UPDATE OF name ON entity
BEGIN
    DELETE FROM vector WHERE id >= old.id << 24 AND id < (old.id + 1) << 24;
    UPDATE embedder SET vector_count = vector_count - changes();
    DELETE FROM vector WHERE id >= 576460752303423488 + (old.id << 24)
        AND id < 576460752303423488 + ((old.id + 1) << 24);
    UPDATE embedder SET vector_count = vector_count - changes();
END;
