CREATE TABLE session_record (
  session_id               TEXT PRIMARY KEY,
  tenant                   TEXT NOT NULL,
  revision                 INTEGER NOT NULL,
  erased                   INTEGER NOT NULL,
  agent_ref                TEXT NOT NULL,
  compaction_failure_count INTEGER NOT NULL,
  session_totals           TEXT NOT NULL,
  budget_override          TEXT NOT NULL,
  updated_at               INTEGER NOT NULL,
  protocol                 TEXT NOT NULL,
  labels                   TEXT NOT NULL
) STRICT;
CREATE INDEX session_record_tenant_idx ON session_record (tenant, session_id) WHERE NOT erased;
CREATE INDEX session_record_agent_idx ON session_record (tenant, agent_ref, session_id) WHERE NOT erased;

-- Apart from the record, because SQLite rewrites a whole row to change any of it.
CREATE TABLE session_text (
  session_id TEXT NOT NULL,
  name       TEXT NOT NULL,
  body       BLOB NOT NULL,
  PRIMARY KEY (session_id, name)
) STRICT;

-- The body is last, so that the other columns can be read without it.
CREATE TABLE session_message (
  session_id  TEXT NOT NULL,
  seq         INTEGER NOT NULL,
  byte_offset INTEGER NOT NULL,
  turn_id     TEXT NOT NULL,
  created_at  INTEGER NOT NULL,
  body        BLOB NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT;
