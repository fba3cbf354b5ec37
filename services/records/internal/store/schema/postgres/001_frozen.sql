CREATE TABLE IF NOT EXISTS session_record (
  session_id               text PRIMARY KEY,
  transcript               text,
  agent_ref                text,
  compaction_failure_count integer NOT NULL DEFAULT 0,
  session_totals           jsonb,
  budget_override          jsonb,
  updated_at               timestamptz NOT NULL DEFAULT now()
);
