-- notice_due is set while the task's session has yet to get lost_input.
ALTER TABLE background_task
  ADD COLUMN IF NOT EXISTS lost_input bytea,
  ADD COLUMN IF NOT EXISTS notice_due timestamptz;

CREATE INDEX IF NOT EXISTS background_task_notice_idx ON background_task (notice_due) WHERE notice_due IS NOT NULL;
