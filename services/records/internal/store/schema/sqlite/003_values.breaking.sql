-- An older server would leave these rows behind when it erases a record.
-- The body is last, so that the other columns can be read without it.
CREATE TABLE session_value (
  session_id TEXT NOT NULL,
  group_name TEXT NOT NULL,
  name       TEXT NOT NULL,
  position   INTEGER NOT NULL,
  expires_at INTEGER,
  body       BLOB NOT NULL,
  PRIMARY KEY (session_id, group_name, name)
) STRICT;
CREATE INDEX session_value_order_idx ON session_value (session_id, group_name, position);
CREATE INDEX session_value_expiry_idx ON session_value (expires_at) WHERE expires_at IS NOT NULL;
