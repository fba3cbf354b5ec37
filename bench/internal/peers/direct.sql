-- sessiond's base tables and indexes, without its later additions.
CREATE TABLE conversation_lock (
  conversation_id text PRIMARY KEY, holder_id text NOT NULL, fencing_token bigint NOT NULL,
  acquired_at timestamptz NOT NULL, lease_expires_at timestamptz NOT NULL
);
CREATE INDEX ON conversation_lock (lease_expires_at);

CREATE TABLE conversation_signal (
  id bigserial PRIMARY KEY, conversation_id text NOT NULL, kind text NOT NULL, origin_node_id text NOT NULL,
  payload jsonb NOT NULL, created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON conversation_signal (conversation_id, id);
CREATE INDEX ON conversation_signal (created_at);

CREATE TABLE conversation_inbox (
  id bigserial PRIMARY KEY, conversation_id text NOT NULL, agent_ref text NOT NULL, priority smallint NOT NULL,
  payload jsonb NOT NULL, delivered_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON conversation_inbox (conversation_id, priority, id);

CREATE TABLE idempotency_entry (
  key text PRIMARY KEY, conversation_id text NOT NULL, input_hash text NOT NULL, status text NOT NULL, holder_id text,
  result_blob jsonb, created_at timestamptz NOT NULL, last_touched_at timestamptz NOT NULL, expires_at timestamptz NOT NULL
);
CREATE INDEX ON idempotency_entry (status, last_touched_at);
CREATE INDEX ON idempotency_entry (expires_at);

CREATE TABLE session_record (
  session_id text PRIMARY KEY, transcript text, agent_ref text, compaction_failure_count integer NOT NULL DEFAULT 0,
  session_totals jsonb, budget_override jsonb, updated_at timestamptz NOT NULL DEFAULT now()
);
