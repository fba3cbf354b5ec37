-- An older server would leave the owner behind when it erases a record.
ALTER TABLE session_record ADD COLUMN owner TEXT NOT NULL DEFAULT '';
ALTER TABLE session_record ADD COLUMN active_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE session_record ADD COLUMN file_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE session_record SET active_at = updated_at;

CREATE INDEX session_record_recent_idx ON session_record (tenant, active_at, session_id) WHERE NOT erased;
CREATE INDEX session_record_owner_idx ON session_record (tenant, owner, session_id) WHERE owner <> '';
CREATE INDEX session_record_owner_recent_idx ON session_record (tenant, owner, active_at, session_id) WHERE owner <> '';
CREATE INDEX session_record_files_idx ON session_record (tenant, owner, file_bytes) WHERE file_bytes > 0;
