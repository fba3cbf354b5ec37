-- A row now holds the events from first_seq to seq. Without a first_seq it holds one.
ALTER TABLE conversation_signal ADD COLUMN first_seq INTEGER;

ALTER TABLE conversation_signal_head ADD COLUMN run_key       INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN run_base      INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN run_next      INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN kept_size     INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN tail_first    INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN tail_last     INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN generation    INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN turn_id       TEXT NOT NULL DEFAULT '';
ALTER TABLE conversation_signal_head ADD COLUMN attempt       INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN tail_offset   INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN tail_size     INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN last_event_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversation_signal_head ADD COLUMN tail          BLOB;
