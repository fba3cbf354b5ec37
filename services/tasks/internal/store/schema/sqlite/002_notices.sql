-- notice_due is set while the task's session has yet to get lost_input.
ALTER TABLE background_task ADD COLUMN notice_due INTEGER;
ALTER TABLE background_task ADD COLUMN lost_input TEXT NOT NULL DEFAULT '';
CREATE INDEX background_task_notice_idx ON background_task (notice_due) WHERE notice_due IS NOT NULL;
