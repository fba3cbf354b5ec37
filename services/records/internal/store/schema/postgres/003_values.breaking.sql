-- An older server would leave these rows behind when it erases a record.
CREATE TABLE IF NOT EXISTS session_value (
  position   bigint NOT NULL,
  expires_at timestamptz,
  session_id text COLLATE "C" NOT NULL,
  group_name text COLLATE "C" NOT NULL,
  name       text COLLATE "C" NOT NULL,
  body       bytea NOT NULL,
  PRIMARY KEY (session_id, group_name, name)
);

-- Every row meets the condition. It keeps a plan that was made for an empty table from walking a group here to find one name.
CREATE INDEX IF NOT EXISTS session_value_order_idx ON session_value (session_id, group_name, position) WHERE position > 0;
CREATE INDEX IF NOT EXISTS session_value_expiry_idx ON session_value (expires_at) WHERE expires_at IS NOT NULL;
