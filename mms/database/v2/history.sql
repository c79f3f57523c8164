-- An edit's old and new values go from JSON arrays to objects with the records' field names.

CREATE TEMP TABLE named AS
WITH side (change_id, step, kind, is_old, it) AS (
    SELECT change_id, step, kind, 1, old FROM edit WHERE old IS NOT NULL UNION ALL
    SELECT change_id, step, kind, 0, new FROM edit WHERE new IS NOT NULL
), converted AS (
    SELECT change_id, step, is_old, CASE kind
        WHEN 'entity' THEN json_object(
            'name', it -> 0, 'type', it -> 1, 'created_at', it -> 2, 'updated_at', it -> '$[3][0]',
            'used_at', it -> '$[3][1]', 'use_count', it -> '$[3][2]', 'next_position', it -> 4)
        WHEN 'alias' THEN json_object('name', it -> 0, 'position', it -> 1)
        WHEN 'observation' THEN json_object(
            'id', it -> 0, 'content', it -> '$[1][0]', 'created_at', it -> '$[1][1]',
            'updated_at', it -> '$[1][2]', 'source', it -> '$[1][3]',
            'confidence', it -> '$[1][4]', 'tags', it -> '$[1][5]')
        WHEN 'relation' THEN json_object(
            'id', it -> '$[0][0]', 'from_id', it -> '$[0][1]', 'to_id', it -> '$[0][2]',
            'type', it -> '$[0][3]', 'created_at', it -> '$[0][4]', 'to_name', it -> 1)
        WHEN 'activity' THEN json_object(
            'updated_at', it -> 0, 'used_at', it -> 1, 'use_count', it -> 2)
        ELSE it
    END AS value FROM side
)
SELECT change_id, step, max(iif(is_old, value, NULL)) AS old, max(iif(is_old, NULL, value)) AS new
FROM converted GROUP BY change_id, step;

UPDATE edit SET old = named.old, new = named.new FROM named
WHERE (edit.change_id, edit.step) = (named.change_id, named.step);
DROP TABLE named;

-- How long history was kept used to be each server's own flag. History that spans more than the
-- default was kept on purpose, so the first process to open it now must not prune it.
INSERT INTO setting
SELECT 'history-days', days + 90 FROM (SELECT (max(at) - min(at)) / 86400000 AS days FROM change)
WHERE days > 90;
