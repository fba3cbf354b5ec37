-- A database as another implementation leaves it. Nothing here comes from sessiond's encoders.
CREATE TABLE session_record (
  session_id text PRIMARY KEY,
  transcript text,
  agent_ref text,
  compaction_failure_count integer NOT NULL DEFAULT 0,
  session_totals jsonb,
  budget_override jsonb,
  updated_at timestamptz NOT NULL DEFAULT now()
);

INSERT INTO session_record VALUES (
  'whole',
  '{"version":1,"conversationId":"whole","systemPrompt":"Be brief.\u0000","messages":[
    {"role":"USER","content":[{"type":"text","text":"nul \u0000 세션"}]},
    {"role": "ASSISTANT", "content": [], "toolUses": [{"id": "u", "name": "n", "input": {"z": 1.10, "$a": 9007199254740993}}]}
  ],"rewindPoint":{"messageCount":1,"userInput":{"text":"hi"}},"future":{"a":1}}',
  'chat',
  2,
  '{"version":1,"turnCount":3,"iterations":4,"promptTokens":100,"completionTokens":20,"totalTokens":120,"cachedTokens":7}',
  '{"version":1,"maxTokens":500,"maxWallClockDuration":"PT30S","maxCostAmount":"0.50","maxTools":3}',
  '2025-03-04T05:06:07Z'
);

INSERT INTO session_record (session_id) VALUES ('absent');

INSERT INTO session_record (session_id, transcript, agent_ref, session_totals, budget_override) VALUES
  ('blank', E' \r\n', NULL, NULL, '{"version":1}'),
  ('broken', '{"version":1,"messages":[{"role":', NULL, NULL, NULL),
  ('transcript2', '{"version":2,"conversationId":"transcript2","entries":[],"nextSeq":1,"floorSeq":0}', 'newer', '{"version":1,"turnCount":8}', NULL),
  ('budget3', '{"version":1,"messages":[1]}', 'newer', '{"version":1,"turnCount":8}', '{"version":3}');
