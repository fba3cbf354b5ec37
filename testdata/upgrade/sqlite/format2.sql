BEGIN;
CREATE TABLE sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
INSERT INTO sessiond_schema VALUES ('lease', 2, 2);
INSERT INTO sessiond_schema VALUES ('records', 4, 4);
INSERT INTO sessiond_schema VALUES ('inbox', 2, 2);
INSERT INTO sessiond_schema VALUES ('signal', 3, 2);
INSERT INTO sessiond_schema VALUES ('idempotency', 4, 3);
INSERT INTO sessiond_schema VALUES ('tasks', 2, 1);
CREATE TABLE conversation_lock (
  conversation_id  TEXT PRIMARY KEY,
  holder_id        TEXT,
  fencing_token    INTEGER NOT NULL,
  lease_expires_at INTEGER NOT NULL
, worker_key TEXT, hidden_until INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#3a8dbdf18509068c734cf5b167165dbe', 1, 1798731598245633, NULL, NULL);
INSERT INTO conversation_lock VALUES ('conversation', NULL, 1, 1798731888790218, NULL, NULL);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798731889049307, NULL, NULL);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798731888084209, NULL, NULL);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798731887843953, NULL, NULL);
INSERT INTO conversation_lock VALUES ('fork', NULL, 1, 1798731618868675, NULL, NULL);
INSERT INTO conversation_lock VALUES ('imported', NULL, 1, 1798731618513170, NULL, NULL);
INSERT INTO conversation_lock VALUES ('retryable', NULL, 1, 1798731888715961, NULL, NULL);
INSERT INTO conversation_lock VALUES ('stopped', NULL, 2, 1798731888349237, NULL, NULL);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798731888183248, NULL, NULL);
INSERT INTO conversation_lock VALUES ('waiting', NULL, 1, 1798731888558174, NULL, NULL);
CREATE INDEX conversation_lock_holder_idx ON conversation_lock (holder_id) WHERE holder_id IS NOT NULL;
CREATE INDEX conversation_lock_lease_expires_at_idx ON conversation_lock (lease_expires_at) WHERE holder_id IS NOT NULL;
CREATE INDEX conversation_lock_worker_idx ON conversation_lock (worker_key, conversation_id) WHERE worker_key IS NOT NULL;
CREATE TABLE worker_lease (
  worker_key   TEXT PRIMARY KEY,
  expires_at   INTEGER NOT NULL,
  expired      INTEGER NOT NULL DEFAULT 0,
  hidden_until INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX worker_lease_expires_at_idx ON worker_lease (expires_at);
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
, owner TEXT NOT NULL DEFAULT '', active_at INTEGER NOT NULL DEFAULT 0, file_bytes INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO session_record VALUES ('forgotten', '', 3573615062688242, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798731587867000, '{"stamp":1,"version":1,"holderId":"worker#8c14ffd07e7fec634d3d2b5675baf2c2","createdAt":"2026-12-31T15:39:47.827Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-wdv6if6mgl7lfjch","state":6,"fence":1,"committedAt":"2026-12-31T15:39:47.867Z"}}', '', '', 1798731587867008, 0);
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 1560373213813449, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798731588148000, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#25dbfaf18bb1b79502f0ff8cc907bdaa","createdAt":"2026-12-31T15:39:48.07Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-2gh5s6rxws5h63vk","state":4,"fence":1,"committedAt":"2026-12-31T15:39:48.148Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}', '', 1798731588148954, 0);
INSERT INTO session_record VALUES ('suspended', '', 3183499397301749, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798731588204000, '{"stamp":1,"version":1,"holderId":"worker#8921429ef06dfb2de8462090751724f4","createdAt":"2026-12-31T15:39:48.171Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-chkstqqmitcifnop","state":6,"fence":1,"committedAt":"2026-12-31T15:39:48.204Z"}}', '', '', 1798731588204829, 0);
INSERT INTO session_record VALUES ('abandoned', '', 3414342167680286, 0, 'agent of abandoned', 0, '', '', 1798731588266000, '{"stamp":1,"version":1,"holderId":"dead worker#3a8dbdf18509068c734cf5b167165dbe","createdAt":"2026-12-31T15:39:48.226Z","messageCount":1,"transcriptBytes":12}', '', '', 1798731588266672, 0);
INSERT INTO session_record VALUES ('stopped', '', 3670327306681802, 0, 'agent of stopped', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798731588418000, '{"stamp":3,"version":1,"createdAt":"2026-12-31T15:39:48.273Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-mqqzoeiwtbbrchh3","state":6,"fence":1,"committedAt":"2026-12-31T15:39:48.302Z"},"lostTurn":{"id":"t2-ciwddcwhz5sakm4p","state":7,"fence":2,"endedAt":"2026-12-31T15:39:48.382827Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', '{"region":"us"}', '', 1798731588408368, 0);
INSERT INTO session_record VALUES ('imported', '', 1460319469431513, 0, 'agent of imported', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798731588418000, '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-31T15:39:48.273Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-mqqzoeiwtbbrchh3","state":6,"fence":0,"committedAt":"2026-12-31T15:39:48.302Z"},"lostTurn":{"id":"t2-ciwddcwhz5sakm4p","state":7,"fence":0,"endedAt":"2026-12-31T15:39:48.382827Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '{"region":"us"}', '', 1798731588408368, 0);
INSERT INTO session_record VALUES ('waiting', '', 2157454914725517, 0, 'agent of waiting', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":37,"completionTokens":0,"totalTokens":37}', '', 1798731588688000, '{"stamp":1,"version":2,"lastPosition":5,"holderId":"worker#8ed7702f5afe9e49b35588fca07a0d84","createdAt":"2026-12-31T15:39:48.55Z","messageCount":2,"transcriptBytes":16,"lastTurn":{"id":"t1-f2u3x3fzf4gfob5n","state":6,"fence":1,"committedAt":"2026-12-31T15:39:48.61Z"},"journal":{"chainId":"t1-f2u3x3fzf4gfob5n","steps":2,"bytes":31},"base":{"firstTurnId":"t1-f2u3x3fzf4gfob5n","messageCount":1,"savedState":true}}', '', '', 1798731588667445, 0);
INSERT INTO session_record VALUES ('sub-04967e1fcb0f2c92232a2788212ff031', '', 1070122300780222, 0, 'helper', 0, '', '', 1798731588621000, '{"createdAt":"2026-12-31T15:39:48.621Z","parent":{"sessionId":"waiting","turnId":"t1-f2u3x3fzf4gfob5n","wait":"research","rootSessionId":"waiting","depth":1}}', '', '', 1798731588621839, 0);
INSERT INTO session_record VALUES (''||char(1)||'agent of waiting', '', 3859182466697492, 1, '', 0, '', '', 1798731588659000, '{"lastPosition":1}', '', '', 1798731588659000, 0);
INSERT INTO session_record VALUES ('retryable', '', 298938555821235, 0, 'agent of retryable', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798731588748000, '{"stamp":1,"version":1,"lastPosition":1,"holderId":"worker#390bd86a99231b28060e6780f585d7c1","createdAt":"2026-12-31T15:39:48.697Z","lastTurn":{"id":"t1-lqw64fw52yvhoyzl","state":4,"fence":1,"committedAt":"2026-12-31T15:39:48.748Z"},"journal":{"chainId":"t1-lqw64fw52yvhoyzl","steps":1,"bytes":4},"base":{"firstTurnId":"t1-lqw64fw52yvhoyzl"}}', '', '', 1798731588748152, 0);
INSERT INTO session_record VALUES ('scheduled', '', 1911726179183860, 0, 'agent of scheduled', 0, '', '', 1798731588766000, '{"createdAt":"2026-12-31T15:39:48.766Z"}', '', '', 1798731588766050, 0);
INSERT INTO session_record VALUES ('conversation', '', 3766486406210204, 0, 'agent of conversation', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798731588846000, '{"stamp":1,"version":1,"lastPosition":7,"holderId":"worker#6ef401c15d61752541af3be6968f66a7","createdAt":"2026-12-31T15:39:48.772Z","messageCount":4,"transcriptBytes":4,"lastTurn":{"id":"t1-5cips7pxp27ltnpg","state":6,"fence":1,"committedAt":"2026-12-31T15:39:48.813Z"},"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":3},"summaries":1,"valueBytes":168}', '', 'owner {세션}', 1798731588813671, 34);
INSERT INTO session_record VALUES ('fork', '', 1853466690370976, 0, 'agent of conversation', 0, '{"version":1,"turnCount":0,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798731588873000, '{"stamp":1,"version":1,"lastPosition":4,"holderId":"fork#a935ad04b5576ce4de06a97bb092ff00","createdAt":"2026-12-31T15:39:48.873Z","messageCount":3,"transcriptBytes":3,"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":0},"importId":"\u000142b1de3de69598d66443ea58dff2943d"}', '', 'owner {세션}', 1798731588873796, 34);
INSERT INTO session_record VALUES ('queued', '', 463558918228755, 0, 'agent of queued', 0, '', '', 1798731588943000, '{"createdAt":"2026-12-31T15:39:48.89Z"}', '{"team":"a"}', '', 1798731588938009, 0);
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 2860744682969872, 0, 'agent of queued', 0, '', '', 1798731589000000, '{"createdAt":"2026-12-31T15:39:48.961Z"}', '{"team":"a"}', '', 1798731588995548, 0);
INSERT INTO session_record VALUES ('deleted', '', 418948757773554, 1, '', 0, '', '', 1798731589111903, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', 1798731589111903, 0);
CREATE INDEX session_record_tenant_idx ON session_record (tenant, session_id) WHERE NOT erased;
CREATE INDEX session_record_agent_idx ON session_record (tenant, agent_ref, session_id) WHERE NOT erased;
CREATE TABLE session_text (
  session_id TEXT NOT NULL,
  name       TEXT NOT NULL,
  body       BLOB NOT NULL,
  PRIMARY KEY (session_id, name)
) STRICT;
INSERT INTO session_text VALUES ('forgotten', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('forgotten', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('finished {세션}/$a.b''', 'system_prompt', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO session_text VALUES ('finished {세션}/$a.b''', 'worker_state', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO session_text VALUES ('finished {세션}/$a.b''', 'last_result', CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO session_text VALUES ('suspended', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('suspended', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('waiting', 'last_result', X'3a0f0a046d696e653207726566756e64733a0e0a0673686172656432046d61696c3a270a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803a460a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d30343936376531666362306632633932323332613237383832313266663033314a1108a7bf88abfdfd98031204100720071801');
INSERT INTO session_text VALUES ('waiting', 'worker_state', CAST('during' AS BLOB));
INSERT INTO session_text VALUES ('retryable', 'last_result', X'4a0908f4c691abfdfd9803');
INSERT INTO session_text VALUES ('conversation', 'last_result', CAST(':'||char(18)||''||char(10)||''||char(5)||'share '||char(1)||'2'||char(7)||'sharing' AS BLOB));
CREATE TABLE session_message (
  session_id  TEXT NOT NULL,
  seq         INTEGER NOT NULL,
  byte_offset INTEGER NOT NULL,
  turn_id     TEXT NOT NULL,
  created_at  INTEGER NOT NULL,
  body        BLOB NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT;
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-wdv6if6mgl7lfjch', 1798731587867000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798731588088000, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798731588093000, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-lwn3k73s2qcfrh4x', 1798731588131000, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-chkstqqmitcifnop', 1798731588204000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-o7hajrb54idxib6i', 1798731588266000, CAST('"checkpoint"' AS BLOB));
INSERT INTO session_message VALUES ('stopped', 1, 0, 't1-mqqzoeiwtbbrchh3', 1798731588302000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('imported', 1, 0, 't1-mqqzoeiwtbbrchh3', 1798731588302000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('waiting', 1, 0, '', 1798731588568000, CAST('"before"' AS BLOB));
INSERT INTO session_message VALUES ('waiting', 2, 8, 't1-f2u3x3fzf4gfob5n', 1798731588610000, CAST('"during"' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 1, 0, 't1-5cips7pxp27ltnpg', 1798731588813000, CAST('1' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 2, 1, 't1-5cips7pxp27ltnpg', 1798731588813000, CAST('2' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 3, 2, 't1-5cips7pxp27ltnpg', 1798731588813000, CAST('3' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 4, 3, 't1-5cips7pxp27ltnpg', 1798731588813000, CAST('4' AS BLOB));
INSERT INTO session_message VALUES ('fork', 1, 0, 't1-5cips7pxp27ltnpg', 1798731588813000, CAST('1' AS BLOB));
INSERT INTO session_message VALUES ('fork', 2, 1, 't1-5cips7pxp27ltnpg', 1798731588813000, CAST('2' AS BLOB));
INSERT INTO session_message VALUES ('fork', 3, 2, 't1-5cips7pxp27ltnpg', 1798731588813000, CAST('3' AS BLOB));
CREATE TABLE session_label (
  tenant     TEXT NOT NULL,
  name       TEXT NOT NULL,
  value      TEXT NOT NULL,
  session_id TEXT NOT NULL,
  PRIMARY KEY (tenant, name, value, session_id)
) STRICT, WITHOUT ROWID;
INSERT INTO session_label VALUES ('', '$a.b', '세션', 'finished {세션}/$a.b''');
INSERT INTO session_label VALUES ('', 'region', 'us', 'imported');
INSERT INTO session_label VALUES ('', 'region', 'us', 'stopped');
INSERT INTO session_label VALUES ('', 'team', 'a', 'finished {세션}/$a.b''');
INSERT INTO session_label VALUES ('', 'team', 'a', 'queued');
INSERT INTO session_label VALUES ('acme', 'team', 'a', 'acme'||char(31)||'queued');
CREATE TRIGGER session_label_insert AFTER INSERT ON session_record WHEN new.labels <> '' BEGIN
  INSERT INTO session_label SELECT new.tenant, key, value, new.session_id FROM json_each(new.labels);
END;
CREATE TRIGGER session_label_update AFTER UPDATE OF labels ON session_record WHEN new.labels <> old.labels BEGIN
  DELETE FROM session_label WHERE tenant = old.tenant AND session_id = old.session_id
    AND (name, value) IN (SELECT key, value FROM json_each(nullif(old.labels, '')));
  INSERT INTO session_label SELECT new.tenant, key, value, new.session_id FROM json_each(nullif(new.labels, ''));
END;
CREATE TABLE session_value (
  session_id TEXT NOT NULL,
  group_name TEXT NOT NULL,
  name       TEXT NOT NULL,
  position   INTEGER NOT NULL,
  expires_at INTEGER,
  body       BLOB NOT NULL,
  PRIMARY KEY (session_id, group_name, name)
) STRICT;
INSERT INTO session_value VALUES ('waiting', 'steps/t1-f2u3x3fzf4gfob5n', 'plan', 1, NULL, X'0a4a1a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98802a0410072007321374312d663275337833667a663467666f62356e420c08c4eed9d9061080d6b09802');
INSERT INTO session_value VALUES ('waiting', 'steps/t1-f2u3x3fzf4gfob5n', 'refund', 2, NULL, X'0a23321374312d663275337833667a663467666f62356e3a0c08c4eed9d90610809e81a002');
INSERT INTO session_value VALUES ('waiting', 'base', 'state', 3, NULL, CAST('before' AS BLOB));
INSERT INTO session_value VALUES ('waiting', 'grants', 'refunds', 4, NULL, X'0a320a07726566756e647312037965731a146b65793a37707a736c61733674782061646d696e2a0c08c4eed9d90610f88ebab402');
INSERT INTO session_value VALUES (''||char(1)||'agent of waiting', 'grants', 'mail', 1, NULL, X'0a2f0a046d61696c12037965731a146b65793a37707a736c61733674782061646d696e2a0c08c4eed9d9061098cca1b902');
INSERT INTO session_value VALUES ('waiting', 'tasks', '495cfa265973cded4f9cd987ac327c8e', 5, NULL, CAST(''||char(16)||''||char(30)||' '||char(30)||'' AS BLOB));
INSERT INTO session_value VALUES ('retryable', 'steps/t1-lqw64fw52yvhoyzl', 'refund', 1, NULL, X'0a291a0470616964321374312d6c71773634667735327976686f797a6c420c08c4eed9d90610c0fdb0e002');
INSERT INTO session_value VALUES ('conversation', 'file/QI4HMFJXL4FWTVZ4H45QA72CRN', '0', 1, NULL, X'ffd800247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880');
INSERT INTO session_value VALUES ('conversation', 'files', 'a "photo"/1.jpg', 2, NULL, X'0a7d0a0f61202270686f746f222f312e6a706712186170706c69636174696f6e2f6f637465742d73747265616d18222240613031626535653864303133613761653866626136333139623333343664626666646638633430653432313365376564383530363161393238656435663635612a0c08c4eed9d9061080bff1f402121a514934484d464a584c34465754565a344834355141373243524e');
INSERT INTO session_value VALUES ('conversation', 'files', 'empty', 3, NULL, X'0a710a05656d70747912186170706c69636174696f6e2f6f637465742d73747265616d2240653362306334343239386663316331343961666266346338393936666239323432376165343165343634396239333463613439353939316237383532623835352a0c08c4eed9d90610c0d5a2f702121a424c51414c4a4b33553334584936504f564d4447413650443455');
INSERT INTO session_value VALUES ('conversation', 'summary', '1', 4, NULL, X'0801121374312d35636970733770787032376c746e70671a0c08c4eed9d90610c0cad58303224a7b227a223a2031653430302c202224612e62223a20225c7530303030222c202261223a31323334353637383930313233343536373839302e31302c20227a223a2022ec84b8ec8598227d2a0c73322e312d31387365383465');
INSERT INTO session_value VALUES ('conversation', 'values', 'a/1', 5, NULL, X'ffd800247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880');
INSERT INTO session_value VALUES ('conversation', 'values', 'a/2', 6, NULL, CAST('' AS BLOB));
INSERT INTO session_value VALUES ('conversation', 'grants', 'sharing', 7, NULL, X'0a330a0773686172696e6712037965731a13757365723a6f776e6572207bec84b8ec85987d2a0c08c4eed9d90610d0fab591033001');
INSERT INTO session_value VALUES ('fork', 'summary', '1', 1, NULL, X'0801121374312d35636970733770787032376c746e70671a0c08c4eed9d90610c0cad58303224a7b227a223a2031653430302c202224612e62223a20225c7530303030222c202261223a31323334353637383930313233343536373839302e31302c20227a223a2022ec84b8ec8598227d2a0c73322e312d31387365383465');
INSERT INTO session_value VALUES ('fork', 'files', 'a "photo"/1.jpg', 2, NULL, X'0a7d0a0f61202270686f746f222f312e6a706712186170706c69636174696f6e2f6f637465742d73747265616d18222240613031626535653864303133613761653866626136333139623333343664626666646638633430653432313365376564383530363161393238656435663635612a0c08c4eed9d9061080bff1f4021208696d706f72742d31');
INSERT INTO session_value VALUES ('fork', 'file/import-1', '0', 3, NULL, X'ffd800247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880');
INSERT INTO session_value VALUES ('fork', 'files', 'empty', 4, NULL, X'0a710a05656d70747912186170706c69636174696f6e2f6f637465742d73747265616d2240653362306334343239386663316331343961666266346338393936666239323432376165343165343634396239333463613439353939316237383532623835352a0c08c4eed9d90610c0d5a2f7021208696d706f72742d33');
CREATE INDEX session_value_order_idx ON session_value (session_id, group_name, position);
CREATE INDEX session_value_expiry_idx ON session_value (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX session_record_recent_idx ON session_record (tenant, active_at, session_id) WHERE NOT erased;
CREATE INDEX session_record_owner_idx ON session_record (tenant, owner, session_id) WHERE owner <> '';
CREATE INDEX session_record_owner_recent_idx ON session_record (tenant, owner, active_at, session_id) WHERE owner <> '';
CREATE INDEX session_record_files_idx ON session_record (tenant, owner, file_bytes) WHERE file_bytes > 0;
CREATE TABLE conversation_mailbox (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  generation      INTEGER NOT NULL,
  agent_key       TEXT NOT NULL,
  ready_at        INTEGER,
  expires_at      INTEGER
, queued_at INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO conversation_mailbox VALUES ('abandoned', 4140838685721348, 0, 'agent of abandoned', 1798731588234113, NULL, 1798731588234113);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 3145404431376621, 0, 'acme'||char(31)||'agent of queued', 1798731588967635, NULL, 1798731588967635);
INSERT INTO conversation_mailbox VALUES ('conversation', 2944155487409393, 0, 'agent of conversation', 1798731588778635, NULL, 1798731588778635);
INSERT INTO conversation_mailbox VALUES ('deleted', 3598565430129628, 1, '', NULL, 1798731649110412, NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 3687113082348313, 0, 'agent of finished {세션}/$a.b''', 1798731588080082, NULL, 1798731588080082);
INSERT INTO conversation_mailbox VALUES ('forgotten', 306862239321732, 0, 'agent of forgotten', 1798731587838274, NULL, 1798731587838274);
INSERT INTO conversation_mailbox VALUES ('imported', 3298548173784235, 1, 'agent of imported', 1798731588546763, NULL, 1798731588546763);
INSERT INTO conversation_mailbox VALUES ('queued', 1012664251515525, 0, 'agent of queued', 1798731588901089, NULL, 1798731588901089);
INSERT INTO conversation_mailbox VALUES ('retryable', 567056616187415, 0, 'agent of retryable', 1798731588711925, NULL, 1798731588711925);
INSERT INTO conversation_mailbox VALUES ('stopped', 1148534450537693, 0, 'agent of stopped', 1798731588277914, NULL, 1798731588277914);
INSERT INTO conversation_mailbox VALUES ('sub-04967e1fcb0f2c92232a2788212ff031', 1906915420658213, 0, 'helper', 1798731588629808, NULL, 1798731588629808);
INSERT INTO conversation_mailbox VALUES ('suspended', 817330942846546, 0, 'agent of suspended', 1798731588173972, NULL, 1798731588173972);
INSERT INTO conversation_mailbox VALUES ('waiting', 397141378367126, 0, 'agent of waiting', 1798731588555915, NULL, 1798731588555915);
CREATE INDEX conversation_mailbox_ready_idx ON conversation_mailbox (agent_key, ready_at) WHERE ready_at IS NOT NULL;
CREATE INDEX conversation_mailbox_expires_at_idx ON conversation_mailbox (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE conversation_signal (
  conversation_id TEXT NOT NULL,
  seq             INTEGER NOT NULL,
  generation      INTEGER NOT NULL,
  kind            TEXT NOT NULL,
  turn_id         TEXT NOT NULL,
  attempt         INTEGER NOT NULL,
  byte_offset     INTEGER NOT NULL,
  byte_size       INTEGER NOT NULL,
  releases        INTEGER NOT NULL,
  created_at      INTEGER NOT NULL,
  body            BLOB
, first_seq INTEGER) STRICT;
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-lwn3k73s2qcfrh4x', 1, 0, 256, 0, 1798731588122440, NULL, 1);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENTS', 't1-lwn3k73s2qcfrh4x', 1, 256, 551, 0, 1798731588123997, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀'||char(8)||'thinking' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-lwn3k73s2qcfrh4x', 1, 807, 393, 1, 1798731588135453, X'0a1374312d6c776e336b3733733271636672683478100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b08c4eed9d90610e8d7a0244a0b08c4eed9d90610f09b8538520b08c4eed9d9061080a4b13f580260016a1766696e6973686564207bec84b8ec85987d2f24612e62278201080801100218032005', 4);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-2gh5s6rxws5h63vk', 1, 1200, 256, 0, 1798731588142518, NULL, 5);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-2gh5s6rxws5h63vk', 1, 1456, 397, 1, 1798731588161299, X'0a1374322d3267683573367278777335683633766b10042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b08c4eed9d9061098ecb7424a0b08c4eed9d9061098ecb742520b08c4eed9d906109898b84b580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227', 6);
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-chkstqqmitcifnop', 1, 0, 256, 0, 1798731588196924, NULL, 1);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-chkstqqmitcifnop', 1, 256, 343, 1, 1798731588213146, X'0a1374312d63686b737471716d69746369666e6f70100620012a066d617920493f420b08c4eed9d90610a0e397524a0b08c4eed9d90610e085b05b520b08c4eed9d9061090caf664580260016a0973757370656e646564', 2);
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-o7hajrb54idxib6i', 1, 0, 256, 0, 1798731588256238, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 1, 0, 'TURN_STARTED', 't1-mqqzoeiwtbbrchh3', 1, 0, 256, 0, 1798731588292998, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 2, 0, 'TURN_RESULT', 't1-mqqzoeiwtbbrchh3', 1, 256, 344, 1, 1798731588318239, X'0a1374312d6d71717a6f6569777462627263686833100620012a066d617920493f420c08c4eed9d9061088d1dd83014a0c08c4eed9d90610c0c3fe8a01520c08c4eed9d90610e8b0d19501580260016a0773746f70706564', 2);
INSERT INTO conversation_signal VALUES ('stopped', 3, 0, 'TURN_STARTED', 't2-ciwddcwhz5sakm4p', 1, 600, 256, 0, 1798731588360508, NULL, 3);
INSERT INTO conversation_signal VALUES ('stopped', 4, 0, 'TURN_RESULT', 't2-ciwddcwhz5sakm4p', 1, 856, 432, 1, 1798731588389325, X'0a1374322d63697764646377687a3573616b6d347010072001325e0a0853485554444f574e125274686520776f726b6572207368757420646f776e2061667465722069742068616420626567756e20746865207475726e2c20616e6420746865207475726e20686173206e6f20617474656d7074206c656674420c08c4eed9d90610d0c88a9d014a0c08c4eed9d90610b0def8aa01520c08c4eed9d90610f8f3c5b601580260016a0773746f70706564', 4);
INSERT INTO conversation_signal VALUES ('imported', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798731588462007, NULL, 1);
INSERT INTO conversation_signal VALUES ('waiting', 1, 0, 'TURN_STARTED', 't1-f2u3x3fzf4gfob5n', 1, 0, 256, 0, 1798731588578926, NULL, 1);
INSERT INTO conversation_signal VALUES ('waiting', 2, 0, 'TURN_RESULT', 't1-f2u3x3fzf4gfob5n', 1, 256, 510, 1, 1798731588619459, X'0a1374312d663275337833667a663467666f62356e10062001420c08c4eed9d9061090b0dd88024a0c08c4eed9d90610d8f89f9202520c08c4eed9d90610b08d99a602580260036a0777616974696e6782010410072007aa01110a046d696e653207726566756e64733801aa01100a0673686172656432046d61696c3801aa01290a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803801aa01480a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d30343936376531666362306632633932323332613237383832313266663033313801ba010308901cc80101', 2);
INSERT INTO conversation_signal VALUES ('retryable', 1, 0, 'TURN_STARTED', 't1-lqw64fw52yvhoyzl', 1, 0, 256, 0, 1798731588731789, NULL, 1);
INSERT INTO conversation_signal VALUES ('retryable', 2, 0, 'EVENTS', 't1-lqw64fw52yvhoyzl', 1, 256, 287, 0, 1798731588744804, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('retryable', 3, 0, 'TURN_RESULT', 't1-lqw64fw52yvhoyzl', 1, 543, 338, 1, 1798731588757532, X'0a1374312d6c71773634667735327976686f797a6c10042001420c08c4eed9d90610c0efb5d2024a0c08c4eed9d90610a0aa83d902520c08c4eed9d90610c0cb82e702580260036a09726574727961626c65', 3);
INSERT INTO conversation_signal VALUES ('conversation', 1, 0, 'TURN_STARTED', 't1-5cips7pxp27ltnpg', 1, 0, 256, 0, 1798731588807648, NULL, 1);
INSERT INTO conversation_signal VALUES ('conversation', 2, 0, 'TURN_RESULT', 't1-5cips7pxp27ltnpg', 1, 256, 364, 1, 1798731588825108, X'0a1374312d35636970733770787032376c746e706710062001420c08c4eed9d90610e0b4f6f0024a0c08c4eed9d90610b08a8cfe02520c08c4eed9d90610d8e1958703580260016a0c636f6e766572736174696f6eaa01140a0573686172652001320773686172696e673801', 2);
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798731589119756, NULL, 1);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
, run_key       INTEGER NOT NULL DEFAULT 0, run_base      INTEGER NOT NULL DEFAULT 0, run_next      INTEGER NOT NULL DEFAULT 0, kept_size     INTEGER NOT NULL DEFAULT 0, tail_first    INTEGER NOT NULL DEFAULT 0, tail_last     INTEGER NOT NULL DEFAULT 0, generation    INTEGER NOT NULL DEFAULT 0, turn_id       TEXT NOT NULL DEFAULT '', attempt       INTEGER NOT NULL DEFAULT 0, tail_offset   INTEGER NOT NULL DEFAULT 0, tail_size     INTEGER NOT NULL DEFAULT 0, last_event_at INTEGER NOT NULL DEFAULT 0, tail          BLOB) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 2149228282561959, NULL, '{"epoch":"3818582534626260237","first":{"seq":1,"offset":0},"run":{"number":1798731588252931,"open":true,"key":"312521449915822105"}}', 312521449915822105, 1, 0, 521, 2, 2, 0, 't1-o7hajrb54idxib6i', 1, 256, 265, 1798731588263042, CAST(''||char(9)||'first try' AS BLOB));
INSERT INTO conversation_signal_head VALUES ('conversation', 910259844902541, 1798731588825108, '{"epoch":"3574891326844381427","first":{"seq":1,"offset":0},"lastEnding":1798731588820343,"run":{"number":1798731588801310,"requeued":true,"key":"302972640903083371"}}', 0, 1, 0, 620, 3, 2, 0, 't1-5cips7pxp27ltnpg', 1, 620, 0, 1798731588825108, NULL);
INSERT INTO conversation_signal_head VALUES ('deleted', 532145262008881, 1798731589119756, '{"epoch":"1512434745736164289","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798731589119756, NULL);
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 2981423014256809, 1798731588135453, '{"epoch":"6700502435733134789","first":{"seq":1,"offset":0},"lastEnding":1798731588158207,"run":{"number":1798731588139327,"requeued":true,"key":"1483585987132809321"}}', 0, 1, 0, 1853, 7, 6, 0, 't2-2gh5s6rxws5h63vk', 1, 1853, 0, 1798731588161299, NULL);
INSERT INTO conversation_signal_head VALUES ('forgotten', 3369088559513912, NULL, '{"epoch":"748740866225261073","first":{"seq":3,"offset":602},"lastEnding":1798731587871056,"run":{"number":1798731587858684,"requeued":true,"key":"8191635532675178763"}}', 0, 1, 0, 0, 3, 2, 0, 't1-wdv6if6mgl7lfjch', 1, 602, 0, 1798731587871973, NULL);
INSERT INTO conversation_signal_head VALUES ('imported', 3687750960589487, 1798731588462007, '{"epoch":"3526848207033917527","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798731588462007, NULL);
INSERT INTO conversation_signal_head VALUES ('retryable', 41761789034868, 1798731588757532, '{"epoch":"12368351446662755333","first":{"seq":1,"offset":0},"lastEnding":1798731588752920,"run":{"number":1798731588723572,"requeued":true,"key":"14033006478970616601"}}', 0, 1, 0, 881, 4, 3, 0, 't1-lqw64fw52yvhoyzl', 1, 881, 0, 1798731588757532, NULL);
INSERT INTO conversation_signal_head VALUES ('stopped', 3895802666311671, 1798731588318239, '{"epoch":"4031802477515756999","first":{"seq":1,"offset":0},"lastEnding":1798731588382827,"run":{"number":1798731588358494,"requeued":true,"key":"1148574463953153517"}}', 0, 1, 0, 1288, 5, 4, 0, 't2-ciwddcwhz5sakm4p', 1, 1288, 0, 1798731588389325, NULL);
INSERT INTO conversation_signal_head VALUES ('suspended', 864545362287984, 1798731588213146, '{"epoch":"12020496670524037528","first":{"seq":1,"offset":0},"lastEnding":1798731588211658,"run":{"number":1798731588191628,"requeued":true,"key":"7135404058874801901"}}', 0, 1, 0, 599, 3, 2, 0, 't1-chkstqqmitcifnop', 1, 599, 0, 1798731588213146, NULL);
INSERT INTO conversation_signal_head VALUES ('waiting', 546401015073016, 1798731588619459, '{"epoch":"15414070982113672761","first":{"seq":1,"offset":0},"lastEnding":1798731588616974,"run":{"number":1798731588575143,"requeued":true,"key":"1827557643655499809"}}', 0, 1, 0, 766, 3, 2, 0, 't1-f2u3x3fzf4gfob5n', 1, 766, 0, 1798731588619459, NULL);
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE conversation_signal_bell (
  id     INTEGER PRIMARY KEY,
  sender TEXT NOT NULL,
  batch  BLOB
) STRICT;
INSERT INTO conversation_signal_bell VALUES (1, 'GRTYBUTQ5WC55TQMDFEIZCXIKM', X'0a1f080812126167656e74206f6620666f72676f7474656e196e8f63089e9242cb');
INSERT INTO conversation_signal_bell VALUES (2, 'GRTYBUTQ5WC55TQMDFEIZCXIKM', X'0a1608021209666f72676f7474656e196e8f63089e9242cb0a1608031209666f72676f7474656e196e8f63089e9242cb');
INSERT INTO conversation_signal_bell VALUES (3, 'GRTYBUTQ5WC55TQMDFEIZCXIKM', X'0a1608071209666f72676f7474656e196e8f63089e9242cb');
INSERT INTO conversation_signal_bell VALUES (4, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a2d080812206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e622719280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (5, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e622719280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (6, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a240803121766696e6973686564207bec84b8ec85987d2f24612e622719280486aae854a8e50a240802121766696e6973686564207bec84b8ec85987d2f24612e622719280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (7, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e622719280486aae854a8e50a240803121766696e6973686564207bec84b8ec85987d2f24612e622719280486aae854a8e50a240807121766696e6973686564207bec84b8ec85987d2f24612e622719280486aae854a8e50a1f080812126167656e74206f662073757370656e64656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (8, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a160802120973757370656e64656419280486aae854a8e50a160803120973757370656e64656419280486aae854a8e50a160807120973757370656e64656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (9, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1f080812126167656e74206f66206162616e646f6e656419280486aae854a8e50a16080212096162616e646f6e656419280486aae854a8e50a1d080812106167656e74206f662073746f7070656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (10, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a140802120773746f7070656419280486aae854a8e50a140803120773746f7070656419280486aae854a8e50a140807120773746f7070656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (11, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1d080812106167656e74206f662073746f7070656419280486aae854a8e50a140802120773746f7070656419280486aae854a8e50a140807120773746f7070656419280486aae854a8e50a140803120773746f7070656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (12, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a140803120773746f7070656419280486aae854a8e50a140802120773746f7070656419280486aae854a8e50a1d080812106167656e74206f662073746f7070656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (13, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1e080812116167656e74206f6620696d706f7274656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (14, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1508061208696d706f7274656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (15, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1508011208696d706f7274656419280486aae854a8e50a1508071208696d706f7274656419280486aae854a8e50a1e080812116167656e74206f6620696d706f7274656419280486aae854a8e50a1d080812106167656e74206f662077616974696e6719280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (16, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a140802120777616974696e6719280486aae854a8e50a140803120777616974696e6719280486aae854a8e50a130808120668656c70657219280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (17, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a140807120777616974696e6719280486aae854a8e50a140803120777616974696e6719280486aae854a8e50a140802120777616974696e6719280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (18, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1f080812126167656e74206f6620726574727961626c6519280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (19, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1608021209726574727961626c6519280486aae854a8e50a1608031209726574727961626c6519280486aae854a8e50a1608071209726574727961626c6519280486aae854a8e50a22080812156167656e74206f6620636f6e766572736174696f6e19280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (20, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a190802120c636f6e766572736174696f6e19280486aae854a8e50a190803120c636f6e766572736174696f6e19280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (21, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a190807120c636f6e766572736174696f6e19280486aae854a8e50a190803120c636f6e766572736174696f6e19280486aae854a8e50a22080812156167656e74206f6620636f6e766572736174696f6e19280486aae854a8e50a190802120c636f6e766572736174696f6e19280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (22, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1108071204666f726b19280486aae854a8e50a1c0808120f6167656e74206f662071756575656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (23, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1c0808120f6167656e74206f662071756575656419280486aae854a8e50a210808121461636d651f6167656e74206f662071756575656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (24, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a210808121461636d651f6167656e74206f662071756575656419280486aae854a8e50a140807120764656c6574656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (25, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a140807120764656c6574656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (26, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a1d080812106167656e74206f662064656c6574656419280486aae854a8e5');
INSERT INTO conversation_signal_bell VALUES (27, 'RRTAX7TB3BQ2BEOIW46Y4LCCVT', X'0a140806120764656c6574656419280486aae854a8e5');
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
, first_seq INTEGER NOT NULL DEFAULT 0, yield_asked INTEGER NOT NULL DEFAULT 0, due_at INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 877642195317809, X'1a126167656e74206f66206162616e646f6e65642a660a1374312d6f3768616a7262353469647869623669100118012083eaf4aafdfd9803422c6465616420776f726b65722333613864626466313835303930363863373334636635623136373136356462654a0b08c4eed9d90610b8d7cd789201060880bce0df0b40014883eaf4aafdfd9803d2011374312d6f3768616a7262353469647869623669', 1798731588231512, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 4316829590554910, X'1a0f6167656e74206f6620717565756564200440046a0c08c4eed9d90610a892b6cc039a010c0a020405120202041a020102', 1798731588965813, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('conversation', 729714041940775, X'1a156167656e74206f6620636f6e766572736174696f6e2001400248f2e298abfdfd9803521374312d35636970733770787032376c746e70675a1374312d35636970733770787032376c746e70676a0c08c4eed9d90610d0fab591039a010412020203a2012a0a1374312d35636970733770787032376c746e7067121374322d767064747568706b717a676378687161d2011374322d767064747568706b717a676378687161f2010e6f776e6572207bec84b8ec85987d', 1798731588773795, 2, 0, NULL);
INSERT INTO idempotency_head VALUES ('deleted', 2972013738351431, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 731673834632107, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248ff85efaafdfd9803521374322d3267683573367278777335683633766bd2011374322d3267683573367278777335683633766bda012a0a1374322d3267683573367278777335683633766b121374322d3267683573367278777335683633766b', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('forgotten', 1474212985864720, X'1a126167656e74206f6620666f72676f7474656e400148d0c2ddaafdfd9803521374312d776476366966366d676c376c666a6368d2011374312d776476366966366d676c376c666a6368', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('fork', 2265137259714130, CAST('x'||char(1)||'' AS BLOB), NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('imported', 4099430803774625, X'08011a116167656e74206f6620696d706f7274656420024005521374312d6d71717a6f65697774626272636868336a0c08c4eed9d90610f88483820278038001019a010412020406d2011374322d63697764646377687a3573616b6d3470da012a0a1374322d63697764646377687a3573616b6d3470121374322d63697764646377687a3573616b6d3470', 1798731588524688, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('queued', 4363264019143730, X'1a0f6167656e74206f6620717565756564200440046a0c08c4eed9d90610d0d9ecac039a010c0a020405120202041a020102', 1798731588899511, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('retryable', 1163207074125791, X'1a126167656e74206f6620726574727961626c6540014898ac93abfdfd9803521374312d6c71773634667735327976686f797a6cd2011374312d6c71773634667735327976686f797a6cda012a0a1374312d6c71773634667735327976686f797a6c121374312d6c71773634667735327976686f797a6c', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('scheduled', 3060356687018937, X'1a126167656e74206f66207363686564756c65644001aa010d0801100218c78ffffccaedbc03', NULL, 0, 0, 1956497988765639);
INSERT INTO idempotency_head VALUES ('stopped', 2952499409664938, X'1a106167656e74206f662073746f707065642002400448ebe0fcaafdfd9803521374312d6d71717a6f656977746262726368683360026a0c08c4eed9d90610d8fdd2bb019a010412020305d2011374322d63697764646377687a3573616b6d3470da012a0a1374322d63697764646377687a3573616b6d3470121374322d63697764646377687a3573616b6d3470', 1798731588276440, 3, 0, NULL);
INSERT INTO idempotency_head VALUES ('sub-04967e1fcb0f2c92232a2788212ff031', 2930724395560587, X'1a0668656c706572200140016a0c08c4eed9d90610f8e8baaa029a010412020102c2014a0a330a0777616974696e67121374312d663275337833667a663467666f62356e1a087265736561726368220777616974696e672801121374312d7971616472636d656e637063796d6c77', 1798731588626140, 1, 0, NULL);
INSERT INTO idempotency_head VALUES ('suspended', 475598358782950, X'1a126167656e74206f662073757370656e646564400148caa7f2aafdfd9803521374312d63686b737471716d69746369666e6f70d2011374312d63686b737471716d69746369666e6f70', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('waiting', 2660883998279090, X'1a106167656e74206f662077616974696e672001400248bfbe8dabfdfd9803521374312d663275337833667a663467666f62356e9a010412020203a201460a1374312d663275337833667a663467666f62356e121374312d663275337833667a663467666f62356e1a0c08c4eed9d90610b08d99a6022a0c08c4d7e9d90610b08d99a602b201020203c80101d2011374312d663275337833667a663467666f62356e', NULL, 0, 0, 1798990788616974);
CREATE INDEX idempotency_head_checked_at_idx ON idempotency_head (checked_at) WHERE checked_at IS NOT NULL;
CREATE TABLE idempotency_entry (
  conversation_id TEXT NOT NULL,
  seq             INTEGER NOT NULL,
  key             TEXT NOT NULL,
  state           INTEGER NOT NULL,
  size            INTEGER NOT NULL,
  expires_at      INTEGER,
  detail          BLOB NOT NULL,
  input           BLOB,
  result          BLOB
, list INTEGER, place TEXT) STRICT;
INSERT INTO idempotency_entry VALUES ('forgotten', 1, ''||char(1)||'1', 6, 24, NULL, X'0a470a1374312d776476366966366d676c376c666a636810062001420c08c3eed9d90610f8abc98d034a0c08c3eed9d90610e0f4b99903520c08c3eed9d906108085ad9f03580260011001180120fce1dcaafdfd980330013801500160d0c2ddaafdfd9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20261231153947.833771000forgotten'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 91, 4952331588132928, X'0a6a0a1374312d6c776e336b373373327163667268347810032001420b08c4eed9d90610e8d7a0244a0b08c4eed9d90610f09b8538520b08c4eed9d9061080a4b13f580260017a0e0a0424612e621206ec84b8ec85987a090a047465616d1201618201080801100218032005100118012096c8ecaafdfd980330013801500160c0c0edaafdfd9803', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), 3, ''||char(31)||'20261231153948.076033000finished {세션}/$a.b'''||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'I2BHO3PHM7LAA7LVFQ54BKHEJT', 4, 79, 4952331588158207, X'0a5f0a1374322d3267683573367278777335683633766b10042001420b08c4eed9d9061098ecb7424a0b08c4eed9d9061098ecb742520b08c4eed9d906109898b84b580260017a0e0a0424612e621206ec84b8ec85987a090a047465616d1201611002180120bff2edaafdfd980330013801500160ff85efaafdfd9803', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), 4, ''||char(31)||'20261231153948.139327000finished {세션}/$a.b'''||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('suspended', 1, 'MLGRM4L6FUKRVRRQCSDKJ2ZTJ4', 6, 24, 4952331588211658, X'0a440a1374312d63686b737471716d69746369666e6f7010062001420b08c4eed9d90610a0e397524a0b08c4eed9d90610e085b05b520b08c4eed9d9061090caf6645802600110011801208c8bf1aafdfd980330013801500160caa7f2aafdfd9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20261231153948.172356000suspended'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('abandoned', 1, 'EXDMKJIEVZD2WVF4IB2KBFEZQQ', 2, 9, NULL, X'0a370a1374312d6f3768616a726235346964786962366910022001420b08c4eed9d90610d8c5a86e4a0b08c4eed9d90610b8d7cd7858026002100118012083eaf4aafdfd98033801', CAST('try twice' AS BLOB), CAST('' AS BLOB), 2, ''||char(31)||'20261231153948.231351000abandoned'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('stopped', 1, 'BOMDMBSWNQZKDFWMJFPGTRPC2Z', 6, 24, 4952331588313809, X'0a470a1374312d6d71717a6f656977746262726368683310062001420c08c4eed9d9061088d1dd83014a0c08c4eed9d90610c0c3fe8a01520c08c4eed9d90610e8b0d195015802600110011801209897f7aafdfd980330013801500160d1c5f8aafdfd9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20261231153948.276261000stopped'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('stopped', 2, 'VZRZDTGOAVRMN2FVU6GSMQOQRD', 7, 101, 4952331588382827, X'0a470a1374322d63697764646377687a3573616b6d347010072001420c08c4eed9d90610d0c88a9d014a0c08c4eed9d90610b0def8aa01520c08c4eed9d90610f8f3c5b601580260011002180220dea2fbaafdfd98033801500160ebe0fcaafdfd9803', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB), 7, ''||char(31)||'20261231153948.329426000stopped'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('stopped', 3, 'eu', 1, 16, NULL, X'0a370a1374332d637a6a6a676a3764683663726d676e341001420c08c4eed9d90610d8fdd2bb01580260017a0c0a06726567696f6e12026575100338015001', CAST('eu' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.393527000stopped'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('stopped', 4, 'us', 1, 16, NULL, X'0a370a1374342d6b36677a61646b64686968357168696e1001420c08c4eed9d9061080e7dcc201580260017a0c0a06726567696f6e12027573100438015001', CAST('us' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.408368000stopped'||char(31)||'014');
INSERT INTO idempotency_entry VALUES ('imported', 2, 'BOMDMBSWNQZKDFWMJFPGTRPC2Z', 6, 24, 4952331588313809, X'0a470a1374312d6d71717a6f656977746262726368683310062001420c08c4eed9d9061088d1dd83014a0c08c4eed9d90610c0c3fe8a01520c08c4eed9d90610e8b0d1950158026001100238015001', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20261231153948.276261000imported'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('imported', 3, 'VZRZDTGOAVRMN2FVU6GSMQOQRD', 7, 101, 4952331588382827, X'0a470a1374322d63697764646377687a3573616b6d347010072001420c08c4eed9d90610d0c88a9d014a0c08c4eed9d90610b0def8aa01520c08c4eed9d90610f8f3c5b60158026001100338015001', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB), 7, ''||char(31)||'20261231153948.329426000imported'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('imported', 4, 'eu', 1, 16, NULL, X'0a370a1374332d637a6a6a676a3764683663726d676e341001420c08c4eed9d90610d8fdd2bb01580260017a0c0a06726567696f6e12026575100438015001', CAST('eu' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.393527000imported'||char(31)||'014');
INSERT INTO idempotency_entry VALUES ('imported', 5, 'us', 1, 16, NULL, X'0a370a1374342d6b36677a61646b64686968357168696e1001420c08c4eed9d9061080e7dcc201580260017a0c0a06726567696f6e12027573100538015001', CAST('us' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.408368000imported'||char(31)||'015');
INSERT INTO idempotency_entry VALUES ('waiting', 1, 'FWN4DWWDUDNHIPTVVCNRZNC7FX', 6, 253, 4952331588616974, X'0a570a1374312d663275337833667a663467666f62356e10062001420c08c4eed9d9061090b0dd88024a0c08c4eed9d90610d8f89f9202520c08c4eed9d90610b08d99a6025802600382010410072007ba010308901cc801011001180120a7bf88abfdfd9803300138015001608e868babfdfd98036a087265736561726368', CAST('refund me' AS BLOB), X'aa013c0a046d696e653207726566756e64733802420379657352146b65793a37707a736c61733674782061646d696e620c08c4eed9d90610f88ebab4026801aa013b0a0673686172656432046d61696c3802420379657352146b65793a37707a736c61733674782061646d696e620c08c4eed9d9061098cca1b9026802aa01290a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803801aa01480a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d30343936376531666362306632633932323332613237383832313266663033313801', 0, ''||char(31)||'20261231153948.555178000waiting'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('sub-04967e1fcb0f2c92232a2788212ff031', 1, '2BPQP4OQNANKS734VKRFRSKJEO', 1, 10, NULL, X'0a290a1374312d7971616472636d656e637063796d6c771001420c08c4eed9d90610f8e8baaa0258026001100138015001', CAST('look it up' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.625915000sub-04967e1fcb0f2c92232a2788212ff031'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('waiting', 2, '2X7JJG7OJGWBFTJQDTVYIBJJY6', 1, 9, NULL, X'0a290a1374322d667875616876326a79613276763364741001420c08c4eed9d9061088cea1be0258026001100238015001', CAST('in French' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.667445000waiting'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('retryable', 1, 'FODNGM33ODDWUTNEG3XNX2RYXD', 4, 43, 4952331588752920, X'0a470a1374312d6c71773634667735327976686f797a6c10042001420c08c4eed9d90610c0efb5d2024a0c08c4eed9d90610a0aa83d902520c08c4eed9d90610c0cb82e702580260031001180120f4c691abfdfd98033001380150016098ac93abfdfd9803', CAST('refund me' AS BLOB), X'8a011f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880', 4, ''||char(31)||'20261231153948.709720000retryable'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('scheduled', 1, 'I2EDFMY73BSYFYTV5QH4EF3BJ5', 1, 8, NULL, X'0a380a1374312d6a71616f766c767736376e697837356b1001420c08c4eed9d90610c0b3f5ed0258026001b2010c08c494f7a407108cec8aed02100138015001', CAST('in years' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.767384000scheduled'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('conversation', 1, 'N637EUZ26JSAODAHYHGDSYCSU7', 6, 69, 4952331588820343, X'0a5d0a1374312d35636970733770787032376c746e706710062001420c08c4eed9d90610e0b4f6f0024a0c08c4eed9d90610b08a8cfe02520c08c4eed9d90610d8e19587035802600192011374322d767064747568706b717a67637868716110011801209ea696abfdfd980330013801500160f7ba97abfdfd9803', CAST('hi' AS BLOB), X'aa01400a0573686172652001320773686172696e67380242037965735213757365723a6f776e6572207bec84b8ec85987d620c08c4eed9d90610d0fab5910368017801', 6, ''||char(31)||'20261231153948.773692000conversation'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('conversation', 2, 'B24DSZ6PFBJMMWDD2UKOJ2755T', 1, 0, NULL, X'0a540a1374322d767064747568706b717a67637868716110013a1374312d35636970733770787032376c746e7067420c08c4eed9d90610d0fab5910358026001c2011374312d35636970733770787032376c746e706710023801421374312d35636970733770787032376c746e70675001', CAST('' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.841842000conversation'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('queued', 1, 'LQVXVYNSVXS6SUDCCXE5CE6TFY', 1, 25, NULL, X'0a340a1374312d33726674756f776132336272327172701001420c08c4eed9d90610d0d9ecac03580360017a090a047465616d120161100138015001', CAST('default: later' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.899362000queued'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('queued', 2, '4ENVBOA7OVIMASYR3TGKMAECGV', 1, 26, NULL, X'0a340a1374322d6878706d63796a34356f743668716d721001420c08c4eed9d90610c0fdbdaf03580260017a090a047465616d120161100238015001', CAST('default: next 1' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.904888000queued'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('queued', 3, 'GAYFS36JQGWCU2K2RYAOK35V7I', 1, 26, NULL, X'0a340a1374332d37687074736e676e7a686778627062641001420c08c4eed9d90610f8d1e5b703580260017a090a047465616d120161100338015001', CAST('default: next 2' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.922315000queued'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('queued', 4, 'XCETK3ONT5NXSCOGRUQFQYUHDF', 1, 23, NULL, X'0a340a1374342d37767866726766657175796a787337651001420c08c4eed9d90610a8c3a3bf03580160017a090a047465616d120161100438015001', CAST('default: now' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20261231153948.938009000queued'||char(31)||'014');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, 'FLKLZMQSWKE6IECVQ7JVA6FYXM', 1, 22, NULL, X'0a340a1374312d72376d726f687a666f76776b623474701001420c08c4eed9d90610a892b6cc03580360017a090a047465616d120161100138015001', CAST('acme: later' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20261231153948.965577000queued'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, 'UVDBLMXHVSSPW6GQERYQ2OA2UT', 1, 23, NULL, X'0a340a1374322d6265706f6d796e6b75776e68777637771001420c08c4eed9d90610a0a8efce03580260017a090a047465616d120161100238015001', CAST('acme: next 1' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20261231153948.970708000queued'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, 'VII2FGCAUP7VP7G4D25DVBTDV4', 1, 23, NULL, X'0a340a1374332d337863636f746a367a77756b68716a751001420c08c4eed9d90610c8d7b8d503580260017a090a047465616d120161100338015001', CAST('acme: next 2' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20261231153948.984493000queued'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, '6MN7A52P4TPDE7NGUZ65GUZWKA', 1, 20, NULL, X'0a340a1374342d6d78366f766234707164757a776a716c1001420c08c4eed9d90610e0b6dbda03580160017a090a047465616d120161100438015001', CAST('acme: now' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20261231153948.995548000queued'||char(31)||'014');
CREATE UNIQUE INDEX idempotency_entry_seq_idx ON idempotency_entry (conversation_id, seq);
CREATE UNIQUE INDEX idempotency_entry_key_idx ON idempotency_entry (conversation_id, key);
CREATE INDEX idempotency_entry_state_idx ON idempotency_entry (conversation_id, state, seq);
CREATE INDEX idempotency_entry_expires_at_idx ON idempotency_entry (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX idempotency_head_due_at_idx ON idempotency_head (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX idempotency_entry_place_idx ON idempotency_entry (list, place) WHERE place IS NOT NULL;
CREATE INDEX idempotency_entry_unplaced_idx ON idempotency_entry (place) WHERE place IS NULL;
CREATE TABLE idempotency_webhook (
  key        TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  due_at     INTEGER NOT NULL,
  body       BLOB NOT NULL
) STRICT;
CREATE INDEX idempotency_webhook_created_at_idx ON idempotency_webhook (created_at);
CREATE INDEX idempotency_webhook_due_at_idx ON idempotency_webhook (due_at);
CREATE TABLE background_task (
  task_id            TEXT NOT NULL PRIMARY KEY,
  tenant             TEXT NOT NULL,
  session_id         TEXT NOT NULL,
  generation         INTEGER NOT NULL,
  execution_id       TEXT NOT NULL,
  context_id         TEXT NOT NULL,
  owner_type         TEXT NOT NULL,
  owner_id           TEXT NOT NULL,
  output_offset      INTEGER NOT NULL,
  start_time         INTEGER NOT NULL,
  revision           INTEGER NOT NULL,
  state              TEXT NOT NULL,
  end_time           INTEGER,
  last_heartbeat     INTEGER,
  owner_display_name TEXT NOT NULL,
  subagent_name      TEXT NOT NULL,
  description        TEXT NOT NULL
, notice_due INTEGER, lost_input TEXT NOT NULL DEFAULT '') STRICT;
INSERT INTO background_task VALUES ('task of waiting', '', 'waiting', 0, '', '', '', '', 0, 1798731588673000, 179127386006148, 'PENDING', NULL, 1798731588680000, '', '', '', NULL, 'it died');
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798731588946000, 1282630106017170, 'PENDING', NULL, NULL, '', 'default', '', NULL, '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798731588951000, 1607637671064471, 'COMPLETED', 1798731588951000, NULL, '', '', '', NULL, '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798731588958000, 741114825614021, 'RUNNING', NULL, 1798731588958000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798731589004000, 3625340392727488, 'PENDING', NULL, NULL, '', 'acme', '', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798731589008000, 145765158015439, 'COMPLETED', 1798731589008000, NULL, '', '', '', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798731589011000, 1844415886524212, 'RUNNING', NULL, 1798731589011000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', NULL, '');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
CREATE INDEX background_task_notice_idx ON background_task (notice_due) WHERE notice_due IS NOT NULL;
COMMIT;
