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
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#d7150c0f66e1f0671b5a815d08a09538', 1, 1798776565790151, NULL, NULL);
INSERT INTO conversation_lock VALUES ('conversation', NULL, 1, 1798776856247458, NULL, NULL);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798776856462160, NULL, NULL);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798776855643680, NULL, NULL);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798776855430393, NULL, NULL);
INSERT INTO conversation_lock VALUES ('fork', NULL, 1, 1798776586314293, NULL, NULL);
INSERT INTO conversation_lock VALUES ('imported', NULL, 1, 1798776585997476, NULL, NULL);
INSERT INTO conversation_lock VALUES ('retryable', NULL, 1, 1798776856178112, NULL, NULL);
INSERT INTO conversation_lock VALUES ('stopped', NULL, 2, 1798776855860522, NULL, NULL);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798776855758284, NULL, NULL);
INSERT INTO conversation_lock VALUES ('waiting', NULL, 1, 1798776856042117, NULL, NULL);
CREATE INDEX conversation_lock_holder_idx ON conversation_lock (holder_id) WHERE holder_id IS NOT NULL;
CREATE INDEX conversation_lock_lease_expires_at_idx ON conversation_lock (lease_expires_at) WHERE holder_id IS NOT NULL;
CREATE INDEX conversation_lock_worker_idx ON conversation_lock (worker_key, conversation_id) WHERE worker_key IS NOT NULL;
CREATE TABLE worker_lease (
  worker_key   TEXT PRIMARY KEY,
  expires_at   INTEGER NOT NULL,
  expired      INTEGER NOT NULL DEFAULT 0,
  hidden_until INTEGER,
  -- These are null for a worker that was never opened.
  tenant       TEXT,
  report       BLOB,
  opened_at    INTEGER,
  reported_at  INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX worker_lease_expires_at_idx ON worker_lease (expires_at);
CREATE INDEX worker_lease_tenant_idx ON worker_lease (tenant);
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
INSERT INTO session_record VALUES ('forgotten', '', 194901071931357, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798776555459000, '{"stamp":1,"version":1,"holderId":"worker#578f25914a394c4e927532c8ed625421","createdAt":"2027-01-01T04:09:15.395Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-b5nzdpniufk6ianf","state":6,"fence":1,"committedAt":"2027-01-01T04:09:15.459Z"}}', '', '', 1798776555459796, 0);
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 452463808005809, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798776555731000, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#38ff81733b5b70d220c07f1150038c16","createdAt":"2027-01-01T04:09:15.623Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-kqzwntdi7qi2vd6c","state":4,"fence":1,"committedAt":"2027-01-01T04:09:15.731Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}', '', 1798776555731294, 0);
INSERT INTO session_record VALUES ('suspended', '', 442083952464278, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798776555764000, '{"stamp":1,"version":1,"holderId":"worker#750001c9324fdc10b68275900f4ef7fb","createdAt":"2027-01-01T04:09:15.75Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-lhk3yyz627mlqe23","state":6,"fence":1,"committedAt":"2027-01-01T04:09:15.764Z"}}', '', '', 1798776555764932, 0);
INSERT INTO session_record VALUES ('abandoned', '', 909194208419173, 0, 'agent of abandoned', 0, '', '', 1798776555809000, '{"stamp":1,"version":1,"holderId":"dead worker#d7150c0f66e1f0671b5a815d08a09538","createdAt":"2027-01-01T04:09:15.779Z","messageCount":1,"transcriptBytes":12}', '', '', 1798776555809056, 0);
INSERT INTO session_record VALUES ('stopped', '', 2426654846372175, 0, 'agent of stopped', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798776555930000, '{"stamp":3,"version":1,"createdAt":"2027-01-01T04:09:15.815Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-elczcglnk2v7wzv5","state":6,"fence":1,"committedAt":"2027-01-01T04:09:15.838Z"},"lostTurn":{"id":"t2-rjlhrjvjkoiy7cb7","state":7,"fence":2,"endedAt":"2027-01-01T04:09:15.895826Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', '{"region":"us"}', '', 1798776555922344, 0);
INSERT INTO session_record VALUES ('imported', '', 23009904085954, 0, 'agent of imported', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798776555930000, '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2027-01-01T04:09:15.815Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-elczcglnk2v7wzv5","state":6,"fence":0,"committedAt":"2027-01-01T04:09:15.838Z"},"lostTurn":{"id":"t2-rjlhrjvjkoiy7cb7","state":7,"fence":0,"endedAt":"2027-01-01T04:09:15.895826Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '{"region":"us"}', '', 1798776555922344, 0);
INSERT INTO session_record VALUES ('waiting', '', 3571548606207865, 0, 'agent of waiting', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":37,"completionTokens":0,"totalTokens":37}', '', 1798776556153000, '{"stamp":1,"version":2,"lastPosition":5,"holderId":"worker#7ac08acf2cffdf2308fbf7474363f271","createdAt":"2027-01-01T04:09:16.034Z","messageCount":2,"transcriptBytes":16,"lastTurn":{"id":"t1-qye7qowpq55i5god","state":6,"fence":1,"committedAt":"2027-01-01T04:09:16.077Z"},"journal":{"chainId":"t1-qye7qowpq55i5god","steps":2,"bytes":31},"base":{"firstTurnId":"t1-qye7qowpq55i5god","messageCount":1,"savedState":true}}', '', '', 1798776556137803, 0);
INSERT INTO session_record VALUES ('sub-3d7c921be0e70b5b1a78f7b1dc918842', '', 1433747528268105, 0, 'helper', 0, '', '', 1798776556102000, '{"createdAt":"2027-01-01T04:09:16.102Z","parent":{"sessionId":"waiting","turnId":"t1-qye7qowpq55i5god","wait":"research","rootSessionId":"waiting","depth":1}}', '', '', 1798776556102280, 0);
INSERT INTO session_record VALUES (''||char(1)||'agent of waiting', '', 679502907114873, 1, '', 0, '', '', 1798776556134000, '{"lastPosition":1}', '', '', 1798776556134000, 0);
INSERT INTO session_record VALUES ('retryable', '', 4466131449156961, 0, 'agent of retryable', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798776556199000, '{"stamp":1,"version":1,"lastPosition":1,"holderId":"worker#174199cf357d85e916768a4a3ce4cb73","createdAt":"2027-01-01T04:09:16.166Z","lastTurn":{"id":"t1-lu3n6ooe2onl6434","state":4,"fence":1,"committedAt":"2027-01-01T04:09:16.199Z"},"journal":{"chainId":"t1-lu3n6ooe2onl6434","steps":1,"bytes":4},"base":{"firstTurnId":"t1-lu3n6ooe2onl6434"}}', '', '', 1798776556199703, 0);
INSERT INTO session_record VALUES ('scheduled', '', 520908584518733, 0, 'agent of scheduled', 0, '', '', 1798776556221000, '{"createdAt":"2027-01-01T04:09:16.221Z"}', '', '', 1798776556221288, 0);
INSERT INTO session_record VALUES ('conversation', '', 1046119299504020, 0, 'agent of conversation', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798776556294000, '{"stamp":1,"version":1,"lastPosition":7,"holderId":"worker#1e3d105bb6a30a8853a4260baf6293b9","createdAt":"2027-01-01T04:09:16.224Z","messageCount":4,"transcriptBytes":4,"lastTurn":{"id":"t1-27inwcjnsfnvjj5a","state":6,"fence":1,"committedAt":"2027-01-01T04:09:16.263Z"},"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":3},"summaries":1,"valueBytes":168}', '', 'owner {세션}', 1798776556263480, 34);
INSERT INTO session_record VALUES ('fork', '', 3802663205966817, 0, 'agent of conversation', 0, '{"version":1,"turnCount":0,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798776556316000, '{"stamp":1,"version":1,"lastPosition":4,"holderId":"fork#26a8b646f2c743f0ca8e2b66a0b82ada","createdAt":"2027-01-01T04:09:16.316Z","messageCount":3,"transcriptBytes":3,"files":{"count":2,"bytes":34},"title":"Trip to 서울","summary":{"count":1,"compacted":2,"afterPosition":0},"importId":"\u000142b1de3de69598d66443ea58dff2943d"}', '', 'owner {세션}', 1798776556316650, 34);
INSERT INTO session_record VALUES ('queued', '', 2827615831077156, 0, 'agent of queued', 0, '', '', 1798776556352000, '{"createdAt":"2027-01-01T04:09:16.323Z"}', '{"team":"a"}', '', 1798776556350359, 0);
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 2939486756615664, 0, 'agent of queued', 0, '', '', 1798776556406000, '{"createdAt":"2027-01-01T04:09:16.374Z"}', '{"team":"a"}', '', 1798776556401965, 0);
INSERT INTO session_record VALUES ('deleted', '', 921245003746765, 1, '', 0, '', '', 1798776556493867, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '', '', 1798776556493867, 0);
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
INSERT INTO session_text VALUES ('finished {세션}/$a.b''', 'worker_state', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO session_text VALUES ('finished {세션}/$a.b''', 'system_prompt', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO session_text VALUES ('finished {세션}/$a.b''', 'last_result', CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO session_text VALUES ('suspended', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('suspended', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('waiting', 'last_result', X'3a0f0a046d696e653207726566756e64733a0e0a0673686172656432046d61696c3a270a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803a460a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d33643763393231626530653730623562316137386637623164633931383834324a1108a2f99deda4ff98031204100720071801');
INSERT INTO session_text VALUES ('waiting', 'worker_state', CAST('during' AS BLOB));
INSERT INTO session_text VALUES ('retryable', 'last_result', X'4a090899d5a5eda4ff9803');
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
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-b5nzdpniufk6ianf', 1798776555459000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798776555660000, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798776555670000, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-regbotzc3kifbnou', 1798776555694000, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-lhk3yyz627mlqe23', 1798776555764000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-6btnbdwh7z5qwekf', 1798776555809000, CAST('"checkpoint"' AS BLOB));
INSERT INTO session_message VALUES ('stopped', 1, 0, 't1-elczcglnk2v7wzv5', 1798776555838000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('imported', 1, 0, 't1-elczcglnk2v7wzv5', 1798776555838000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('waiting', 1, 0, '', 1798776556053000, CAST('"before"' AS BLOB));
INSERT INTO session_message VALUES ('waiting', 2, 8, 't1-qye7qowpq55i5god', 1798776556077000, CAST('"during"' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 1, 0, 't1-27inwcjnsfnvjj5a', 1798776556263000, CAST('1' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 2, 1, 't1-27inwcjnsfnvjj5a', 1798776556263000, CAST('2' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 3, 2, 't1-27inwcjnsfnvjj5a', 1798776556263000, CAST('3' AS BLOB));
INSERT INTO session_message VALUES ('conversation', 4, 3, 't1-27inwcjnsfnvjj5a', 1798776556263000, CAST('4' AS BLOB));
INSERT INTO session_message VALUES ('fork', 1, 0, 't1-27inwcjnsfnvjj5a', 1798776556263000, CAST('1' AS BLOB));
INSERT INTO session_message VALUES ('fork', 2, 1, 't1-27inwcjnsfnvjj5a', 1798776556263000, CAST('2' AS BLOB));
INSERT INTO session_message VALUES ('fork', 3, 2, 't1-27inwcjnsfnvjj5a', 1798776556263000, CAST('3' AS BLOB));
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
INSERT INTO session_value VALUES ('waiting', 'steps/t1-qye7qowpq55i5god', 'plan', 1, NULL, X'0a491a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98802a0410072007321374312d71796537716f77707135356935676f64420b08eccddcd90610c0b6f320');
INSERT INTO session_value VALUES ('waiting', 'steps/t1-qye7qowpq55i5god', 'refund', 2, NULL, X'0a22321374312d71796537716f77707135356935676f643a0b08eccddcd90610c0d1e123');
INSERT INTO session_value VALUES ('waiting', 'base', 'state', 3, NULL, CAST('before' AS BLOB));
INSERT INTO session_value VALUES ('waiting', 'grants', 'refunds', 4, NULL, X'0a310a07726566756e647312037965731a146b65793a7337626c6d696e796e362061646d696e2a0b08eccddcd9061080c99038');
INSERT INTO session_value VALUES (''||char(1)||'agent of waiting', 'grants', 'mail', 1, NULL, X'0a2e0a046d61696c12037965731a146b65793a7337626c6d696e796e362061646d696e2a0b08eccddcd90610f8d8c23d');
INSERT INTO session_value VALUES ('waiting', 'tasks', '64ab911ee95219cf527cb78e827eff33', 5, NULL, CAST(''||char(16)||''||char(30)||' '||char(30)||'' AS BLOB));
INSERT INTO session_value VALUES ('retryable', 'steps/t1-lu3n6ooe2onl6434', 'refund', 1, NULL, X'0a281a0470616964321374312d6c75336e366f6f65326f6e6c36343334420b08eccddcd9061080e9c05c');
INSERT INTO session_value VALUES ('conversation', 'file/7J3SBSOHDWWGZ2D4SIREDG4WQ3', '0', 1, NULL, X'ffd800247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880');
INSERT INTO session_value VALUES ('conversation', 'files', 'a "photo"/1.jpg', 2, NULL, X'0a7c0a0f61202270686f746f222f312e6a706712186170706c69636174696f6e2f6f637465742d73747265616d18222240613031626535653864303133613761653866626136333139623333343664626666646638633430653432313365376564383530363161393238656435663635612a0b08eccddcd90610c0aa8171121a374a335342534f48445757475a32443453495245444734575133');
INSERT INTO session_value VALUES ('conversation', 'files', 'empty', 3, NULL, X'0a700a05656d70747912186170706c69636174696f6e2f6f637465742d73747265616d2240653362306334343239386663316331343961666266346338393936666239323432376165343165343634396239333463613439353939316237383532623835352a0b08eccddcd90610c0c5ef73121a5a434e473544444c4e375646435a535742584e4f524741453550');
INSERT INTO session_value VALUES ('conversation', 'summary', '1', 4, NULL, X'0801121374312d3237696e77636a6e73666e766a6a35611a0b08eccddcd90610c09fb47d224a7b227a223a2031653430302c202224612e62223a20225c7530303030222c202261223a31323334353637383930313233343536373839302e31302c20227a223a2022ec84b8ec8598227d2a0b73322e312d79327934386b');
INSERT INTO session_value VALUES ('conversation', 'values', 'a/1', 5, NULL, X'ffd800247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880');
INSERT INTO session_value VALUES ('conversation', 'values', 'a/2', 6, NULL, CAST('' AS BLOB));
INSERT INTO session_value VALUES ('conversation', 'grants', 'sharing', 7, NULL, X'0a330a0773686172696e6712037965731a13757365723a6f776e6572207bec84b8ec85987d2a0c08eccddcd90610b8f7b68a013001');
INSERT INTO session_value VALUES ('fork', 'summary', '1', 1, NULL, X'0801121374312d3237696e77636a6e73666e766a6a35611a0b08eccddcd90610c09fb47d224a7b227a223a2031653430302c202224612e62223a20225c7530303030222c202261223a31323334353637383930313233343536373839302e31302c20227a223a2022ec84b8ec8598227d2a0b73322e312d79327934386b');
INSERT INTO session_value VALUES ('fork', 'files', 'a "photo"/1.jpg', 2, NULL, X'0a7c0a0f61202270686f746f222f312e6a706712186170706c69636174696f6e2f6f637465742d73747265616d18222240613031626535653864303133613761653866626136333139623333343664626666646638633430653432313365376564383530363161393238656435663635612a0b08eccddcd90610c0aa81711208696d706f72742d31');
INSERT INTO session_value VALUES ('fork', 'file/import-1', '0', 3, NULL, X'ffd800247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880');
INSERT INTO session_value VALUES ('fork', 'files', 'empty', 4, NULL, X'0a700a05656d70747912186170706c69636174696f6e2f6f637465742d73747265616d2240653362306334343239386663316331343961666266346338393936666239323432376165343165343634396239333463613439353939316237383532623835352a0b08eccddcd90610c0c5ef731208696d706f72742d33');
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
INSERT INTO conversation_mailbox VALUES ('abandoned', 2116790805834570, 0, 'agent of abandoned', 1798776555785613, NULL, 1798776555785613);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 3159288975082276, 0, 'acme'||char(31)||'agent of queued', 1798776556383619, NULL, 1798776556383619);
INSERT INTO conversation_mailbox VALUES ('conversation', 2808769757589628, 0, 'agent of conversation', 1798776556229382, NULL, 1798776556229382);
INSERT INTO conversation_mailbox VALUES ('deleted', 3068170533037055, 1, '', NULL, 1798776616491604, NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 4195003094716588, 0, 'agent of finished {세션}/$a.b''', 1798776555639727, NULL, 1798776555639727);
INSERT INTO conversation_mailbox VALUES ('forgotten', 3873214980485163, 0, 'agent of forgotten', 1798776555420134, NULL, 1798776555420134);
INSERT INTO conversation_mailbox VALUES ('imported', 2398033022949072, 1, 'agent of imported', 1798776556028473, NULL, 1798776556028473);
INSERT INTO conversation_mailbox VALUES ('queued', 2358337495055198, 0, 'agent of queued', 1798776556328349, NULL, 1798776556328349);
INSERT INTO conversation_mailbox VALUES ('retryable', 3649651469754845, 0, 'agent of retryable', 1798776556175358, NULL, 1798776556175358);
INSERT INTO conversation_mailbox VALUES ('stopped', 2206811559367971, 0, 'agent of stopped', 1798776555819413, NULL, 1798776555819413);
INSERT INTO conversation_mailbox VALUES ('sub-3d7c921be0e70b5b1a78f7b1dc918842', 2335849908049302, 0, 'helper', 1798776556109687, NULL, 1798776556109687);
INSERT INTO conversation_mailbox VALUES ('suspended', 554313973582989, 0, 'agent of suspended', 1798776555752505, NULL, 1798776555752505);
INSERT INTO conversation_mailbox VALUES ('waiting', 1834623029448863, 0, 'agent of waiting', 1798776556039946, NULL, 1798776556039946);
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
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-regbotzc3kifbnou', 1, 0, 256, 0, 1798776555687953, NULL, 1);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENTS', 't1-regbotzc3kifbnou', 1, 256, 551, 0, 1798776555690011, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀'||char(8)||'thinking' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-regbotzc3kifbnou', 1, 807, 396, 1, 1798776555697888, X'0a1374312d726567626f747a63336b6966626e6f75100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08ebcddcd90610e8edbcae024a0c08ebcddcd906108099e1c602520c08ebcddcd90610b89485cc02580260016a1766696e6973686564207bec84b8ec85987d2f24612e62278201080801100218032005', 4);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-kqzwntdi7qi2vd6c', 1, 1203, 256, 0, 1798776555728129, NULL, 5);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-kqzwntdi7qi2vd6c', 1, 1459, 400, 1, 1798776555737876, X'0a1374322d6b717a776e746469377169327664366310042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08ebcddcd90610e8c6e3cf024a0c08ebcddcd90610e8c6e3cf02520c08ebcddcd9061088adc6df02580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227', 6);
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-lhk3yyz627mlqe23', 1, 0, 256, 0, 1798776555762946, NULL, 1);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-lhk3yyz627mlqe23', 1, 256, 346, 1, 1798776555774237, X'0a1374312d6c686b3379797a3632376d6c71653233100620012a066d617920493f420c08ebcddcd9061090bd8fe6024a0c08ebcddcd90610f896b9eb02520c08ebcddcd90610a0939cef02580260016a0973757370656e646564', 2);
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-6btnbdwh7z5qwekf', 1, 0, 256, 0, 1798776555798106, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 1, 0, 'TURN_STARTED', 't1-elczcglnk2v7wzv5', 1, 0, 256, 0, 1798776555834858, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 2, 0, 'TURN_RESULT', 't1-elczcglnk2v7wzv5', 1, 256, 344, 1, 1798776555845857, X'0a1374312d656c637a63676c6e6b327637777a7635100620012a066d617920493f420c08ebcddcd90610e8bb9586034a0c08ebcddcd90610e0a6fa8c03520c08ebcddcd90610d0cac29203580260016a0773746f70706564', 2);
INSERT INTO conversation_signal VALUES ('stopped', 3, 0, 'TURN_STARTED', 't2-rjlhrjvjkoiy7cb7', 1, 600, 256, 0, 1798776555879054, NULL, 3);
INSERT INTO conversation_signal VALUES ('stopped', 4, 0, 'TURN_RESULT', 't2-rjlhrjvjkoiy7cb7', 1, 856, 432, 1, 1798776555901786, X'0a1374322d726a6c68726a766a6b6f69793763623710072001325e0a0853485554444f574e125274686520776f726b6572207368757420646f776e2061667465722069742068616420626567756e20746865207475726e2c20616e6420746865207475726e20686173206e6f20617474656d7074206c656674420c08ebcddcd90610f0cbc395034a0c08ebcddcd9061080a7eca203520c08ebcddcd90610d0f094ab03580260016a0773746f70706564', 4);
INSERT INTO conversation_signal VALUES ('imported', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798776555959705, NULL, 1);
INSERT INTO conversation_signal VALUES ('waiting', 1, 0, 'TURN_STARTED', 't1-qye7qowpq55i5god', 1, 0, 256, 0, 1798776556062709, NULL, 1);
INSERT INTO conversation_signal VALUES ('waiting', 2, 0, 'TURN_RESULT', 't1-qye7qowpq55i5god', 1, 256, 507, 1, 1798776556096940, X'0a1374312d71796537716f77707135356935676f6410062001420b08eccddcd90610f8daf2114a0b08eccddcd90610d0c1c21c520b08eccddcd90610c08b872d580260036a0777616974696e6782010410072007aa01110a046d696e653207726566756e64733801aa01100a0673686172656432046d61696c3801aa01290a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803801aa01480a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d33643763393231626530653730623562316137386637623164633931383834323801ba010308901cc80101', 2);
INSERT INTO conversation_signal VALUES ('retryable', 1, 0, 'TURN_STARTED', 't1-lu3n6ooe2onl6434', 1, 0, 256, 0, 1798776556189570, NULL, 1);
INSERT INTO conversation_signal VALUES ('retryable', 2, 0, 'EVENTS', 't1-lu3n6ooe2onl6434', 1, 256, 287, 0, 1798776556197440, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('retryable', 3, 0, 'TURN_RESULT', 't1-lu3n6ooe2onl6434', 1, 543, 335, 1, 1798776556203615, X'0a1374312d6c75336e366f6f65326f6e6c3634333410042001420b08eccddcd90610e0c88e514a0b08eccddcd90610a8dbe858520b08eccddcd9061088ecc060580260036a09726574727961626c65', 3);
INSERT INTO conversation_signal VALUES ('conversation', 1, 0, 'TURN_STARTED', 't1-27inwcjnsfnvjj5a', 1, 0, 256, 0, 1798776556258258, NULL, 1);
INSERT INTO conversation_signal VALUES ('conversation', 2, 0, 'TURN_RESULT', 't1-27inwcjnsfnvjj5a', 1, 256, 362, 1, 1798776556273729, X'0a1374312d3237696e77636a6e73666e766a6a356110062001420b08eccddcd9061080d9c26b4a0b08eccddcd90610e8b3a779520c08eccddcd90610a8cb998201580260016a0c636f6e766572736174696f6eaa01140a0573686172652001320773686172696e673801', 2);
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798776556500853, NULL, 1);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
, run_key       INTEGER NOT NULL DEFAULT 0, run_base      INTEGER NOT NULL DEFAULT 0, run_next      INTEGER NOT NULL DEFAULT 0, kept_size     INTEGER NOT NULL DEFAULT 0, tail_first    INTEGER NOT NULL DEFAULT 0, tail_last     INTEGER NOT NULL DEFAULT 0, generation    INTEGER NOT NULL DEFAULT 0, turn_id       TEXT NOT NULL DEFAULT '', attempt       INTEGER NOT NULL DEFAULT 0, tail_offset   INTEGER NOT NULL DEFAULT 0, tail_size     INTEGER NOT NULL DEFAULT 0, last_event_at INTEGER NOT NULL DEFAULT 0, tail          BLOB) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 3768973263757193, NULL, '{"epoch":"2640341794454705380","first":{"seq":1,"offset":0},"run":{"number":1798776555793665,"open":true,"key":"6800104731249603333"}}', 6800104731249603333, 1, 0, 521, 2, 2, 0, 't1-6btnbdwh7z5qwekf', 1, 256, 265, 1798776555805876, CAST(''||char(9)||'first try' AS BLOB));
INSERT INTO conversation_signal_head VALUES ('conversation', 3209121317973412, 1798776556273729, '{"epoch":"16001631837785729215","first":{"seq":1,"offset":0},"lastEnding":1798776556273049,"run":{"number":1798776556254401,"requeued":true,"key":"6960484997835713277"}}', 0, 1, 0, 618, 3, 2, 0, 't1-27inwcjnsfnvjj5a', 1, 618, 0, 1798776556273729, NULL);
INSERT INTO conversation_signal_head VALUES ('deleted', 1371077785773976, 1798776556500853, '{"epoch":"11858255770928559637","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798776556500853, NULL);
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 3927485085365990, 1798776555697888, '{"epoch":"1796485594944023321","first":{"seq":1,"offset":0},"lastEnding":1798776555737253,"run":{"number":1798776555704177,"requeued":true,"key":"13081078534264313821"}}', 0, 1, 0, 1859, 7, 6, 0, 't2-kqzwntdi7qi2vd6c', 1, 1859, 0, 1798776555737876, NULL);
INSERT INTO conversation_signal_head VALUES ('forgotten', 2478907690128638, NULL, '{"epoch":"11859945788875780271","first":{"seq":3,"offset":602},"lastEnding":1798776555470075,"run":{"number":1798776555443544,"requeued":true,"key":"5729503127195556395"}}', 0, 1, 0, 0, 3, 2, 0, 't1-b5nzdpniufk6ianf', 1, 602, 0, 1798776555475476, NULL);
INSERT INTO conversation_signal_head VALUES ('imported', 4062685669976713, 1798776555959705, '{"epoch":"14196345948947625257","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798776555959705, NULL);
INSERT INTO conversation_signal_head VALUES ('retryable', 1427708060882526, 1798776556203615, '{"epoch":"16525056016411234901","first":{"seq":1,"offset":0},"lastEnding":1798776556202389,"run":{"number":1798776556186265,"requeued":true,"key":"6771745991640265235"}}', 0, 1, 0, 878, 4, 3, 0, 't1-lu3n6ooe2onl6434', 1, 878, 0, 1798776556203615, NULL);
INSERT INTO conversation_signal_head VALUES ('stopped', 3401773966960082, 1798776555845857, '{"epoch":"11074300546526138971","first":{"seq":1,"offset":0},"lastEnding":1798776555895826,"run":{"number":1798776555878384,"requeued":true,"key":"2408183835746041773"}}', 0, 1, 0, 1288, 5, 4, 0, 't2-rjlhrjvjkoiy7cb7', 1, 1288, 0, 1798776555901786, NULL);
INSERT INTO conversation_signal_head VALUES ('suspended', 1929143263154200, 1798776555774237, '{"epoch":"12871818287534693068","first":{"seq":1,"offset":0},"lastEnding":1798776555770116,"run":{"number":1798776555762203,"requeued":true,"key":"11064348493141761861"}}', 0, 1, 0, 602, 3, 2, 0, 't1-lhk3yyz627mlqe23', 1, 602, 0, 1798776555774237, NULL);
INSERT INTO conversation_signal_head VALUES ('waiting', 3154976253762703, 1798776556096940, '{"epoch":"17421742794220332992","first":{"seq":1,"offset":0},"lastEnding":1798776556094488,"run":{"number":1798776556059810,"requeued":true,"key":"16176695343133684513"}}', 0, 1, 0, 763, 3, 2, 0, 't1-qye7qowpq55i5god', 1, 763, 0, 1798776556096940, NULL);
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE conversation_signal_bell (
  id     INTEGER PRIMARY KEY,
  sender TEXT NOT NULL,
  batch  BLOB
) STRICT;
INSERT INTO conversation_signal_bell VALUES (1, 'F4H6YYBG3R6QJDKFXYC5LKXKFB', X'0a16080a1209666f72676f7474656e19fc861603fdbac6030a1f080812126167656e74206f6620666f72676f7474656e19fc861603fdbac603');
INSERT INTO conversation_signal_bell VALUES (2, 'F4H6YYBG3R6QJDKFXYC5LKXKFB', X'0a1608021209666f72676f7474656e19fc861603fdbac6030a16080a1209666f72676f7474656e19fc861603fdbac6030a1608031209666f72676f7474656e19fc861603fdbac603');
INSERT INTO conversation_signal_bell VALUES (3, 'F4H6YYBG3R6QJDKFXYC5LKXKFB', X'0a1608071209666f72676f7474656e19fc861603fdbac603');
INSERT INTO conversation_signal_bell VALUES (4, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a24080a121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e198960a2d080812206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (5, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a24080a121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e198960a240802121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (6, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e198960a24080a121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e198960a240803121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (7, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e198960a240803121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (8, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a240807121766696e6973686564207bec84b8ec85987d2f24612e6227193166dce365e198960a16080a120973757370656e646564193166dce365e198960a1f080812126167656e74206f662073757370656e646564193166dce365e198960a160802120973757370656e646564193166dce365e198960a160803120973757370656e646564193166dce365e198960a160807120973757370656e646564193166dce365e198960a1f080812126167656e74206f66206162616e646f6e6564193166dce365e198960a16080a12096162616e646f6e6564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (9, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a16080212096162616e646f6e6564193166dce365e198960a16080a12096162616e646f6e6564193166dce365e198960a14080a120773746f70706564193166dce365e198960a1d080812106167656e74206f662073746f70706564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (10, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a14080a120773746f70706564193166dce365e198960a140803120773746f70706564193166dce365e198960a140802120773746f70706564193166dce365e198960a140807120773746f70706564193166dce365e198960a1d080812106167656e74206f662073746f70706564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (11, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a140803120773746f70706564193166dce365e198960a140802120773746f70706564193166dce365e198960a14080a120773746f70706564193166dce365e198960a1d080812106167656e74206f662073746f70706564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (12, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a15080a1208696d706f72746564193166dce365e198960a1e080812116167656e74206f6620696d706f72746564193166dce365e198960a1508061208696d706f72746564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (13, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a1508011208696d706f72746564193166dce365e198960a1508071208696d706f72746564193166dce365e198960a1e080812116167656e74206f6620696d706f72746564193166dce365e198960a14080a120777616974696e67193166dce365e198960a1d080812106167656e74206f662077616974696e67193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (14, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a14080a120777616974696e67193166dce365e198960a140802120777616974696e67193166dce365e198960a140803120777616974696e67193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (15, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a130808120668656c706572193166dce365e198960a140807120777616974696e67193166dce365e198960a140803120777616974696e67193166dce365e198960a140802120777616974696e67193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (16, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a14080a120777616974696e67193166dce365e198960a16080a1209726574727961626c65193166dce365e198960a1f080812126167656e74206f6620726574727961626c65193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (17, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a1608021209726574727961626c65193166dce365e198960a1608031209726574727961626c65193166dce365e198960a1608071209726574727961626c65193166dce365e198960a16080a12097363686564756c6564193166dce365e198960a19080a120c636f6e766572736174696f6e193166dce365e198960a22080812156167656e74206f6620636f6e766572736174696f6e193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (18, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a190802120c636f6e766572736174696f6e193166dce365e198960a19080a120c636f6e766572736174696f6e193166dce365e198960a190803120c636f6e766572736174696f6e193166dce365e198960a190807120c636f6e766572736174696f6e193166dce365e198960a22080812156167656e74206f6620636f6e766572736174696f6e193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (19, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a190803120c636f6e766572736174696f6e193166dce365e198960a190802120c636f6e766572736174696f6e193166dce365e198960a1108071204666f726b193166dce365e198960a13080a1206717565756564193166dce365e198960a1c0808120f6167656e74206f6620717565756564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (20, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a13080a1206717565756564193166dce365e198960a1c0808120f6167656e74206f6620717565756564193166dce365e198960a210808121461636d651f6167656e74206f6620717565756564193166dce365e198960a18080a120b61636d651f717565756564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (21, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a18080a120b61636d651f717565756564193166dce365e198960a210808121461636d651f6167656e74206f6620717565756564193166dce365e198960a14080a120764656c65746564193166dce365e198960a140807120764656c65746564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (22, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a14080a120764656c65746564193166dce365e198960a140807120764656c65746564193166dce365e198960a1d080812106167656e74206f662064656c65746564193166dce365e19896');
INSERT INTO conversation_signal_bell VALUES (23, '7YUQP6E7ZKWUP5BWYS624S4RZU', X'0a140806120764656c65746564193166dce365e19896');
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
, first_seq INTEGER NOT NULL DEFAULT 0, yield_asked INTEGER NOT NULL DEFAULT 0, due_at INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 4265276646801209, X'1a126167656e74206f66206162616e646f6e65642a670a1374312d3662746e62647768377a357177656b66100118012081da8deda4ff9803422c6465616420776f726b65722364373135306330663636653166303637316235613831356430386130393533384a0c08ebcddcd90610e8bbb9fa029201060880bce0df0b40014881da8deda4ff9803d2011374312d3662746e62647768377a357177656b66', 1798776555781611, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 1235813425154401, X'1a0f6167656e74206f6620717565756564200440046a0c08eccddcd9061088cf98b6019a010c0a020405120202041a020102', 1798776556382264, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('conversation', 2646982473923447, X'1a156167656e74206f6620636f6e766572736174696f6e20014002488382aceda4ff9803521374312d3237696e77636a6e73666e766a6a35615a1374312d3237696e77636a6e73666e766a6a35616a0c08eccddcd90610b8f7b68a019a010412020203a2012a0a1374312d3237696e77636a6e73666e766a6a3561121374322d6d6671617572636136736f626c367576d2011374322d6d6671617572636136736f626c367576f2010e6f776e6572207bec84b8ec85987d', 1798776556225557, 2, 0, NULL);
INSERT INTO idempotency_head VALUES ('deleted', 45870286254668, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 1981181064772859, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248a5a18aeda4ff9803521374322d6b717a776e7464693771693276643663d2011374322d6b717a776e7464693771693276643663da012a0a1374322d6b717a776e7464693771693276643663121374322d6b717a776e7464693771693276643663', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('forgotten', 1011338286818450, X'1a126167656e74206f6620666f72676f7474656e400148fbf9f9eca4ff9803521374312d62356e7a64706e6975666b3669616e66d2011374312d62356e7a64706e6975666b3669616e66', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('fork', 2236078215206870, CAST('x'||char(1)||'' AS BLOB), NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('imported', 68601733006372, X'08011a116167656e74206f6620696d706f7274656420024005521374312d656c637a63676c6e6b327637777a76356a0b08eccddcd9061090d5b60978038001019a010412020406d2011374322d726a6c68726a766a6b6f697937636237da012a0a1374322d726a6c68726a766a6b6f697937636237121374322d726a6c68726a766a6b6f697937636237', 1798776556002537, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('queued', 236325749345690, X'1a0f6167656e74206f6620717565756564200440046a0c08eccddcd90610b0af8e9b019a010c0a020405120202041a020102', 1798776556325388, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('retryable', 1206309209199798, X'1a126167656e74206f6620726574727961626c6540014895d3a6eda4ff9803521374312d6c75336e366f6f65326f6e6c36343334d2011374312d6c75336e366f6f65326f6e6c36343334da012a0a1374312d6c75336e366f6f65326f6e6c36343334121374312d6c75336e366f6f65326f6e6c36343334', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('scheduled', 798389902946224, X'1a126167656e74206f66207363686564756c65644001aa010d0801100218f3e492bff2eebc03', NULL, 0, 0, 1956542956221043);
INSERT INTO idempotency_head VALUES ('stopped', 3218062910206506, X'1a106167656e74206f662073746f70706564200240044892f893eda4ff9803521374312d656c637a63676c6e6b327637777a763560026a0c08ebcddcd90610d8ed93b0039a010412020305d2011374322d726a6c68726a766a6b6f697937636237da012a0a1374322d726a6c68726a766a6b6f697937636237121374322d726a6c68726a766a6b6f697937636237', 1798776555818363, 3, 0, NULL);
INSERT INTO idempotency_head VALUES ('sub-3d7c921be0e70b5b1a78f7b1dc918842', 1619763585446094, X'1a0668656c706572200140016a0b08eccddcd90610f880ad329a010412020102c2014a0a330a0777616974696e67121374312d71796537716f77707135356935676f641a087265736561726368220777616974696e672801121374312d6d73737565613636786867323361736b', 1798776556105800, 1, 0, NULL);
INSERT INTO idempotency_head VALUES ('suspended', 1547287483763052, X'1a126167656e74206f662073757370656e64656440014884a28ceda4ff9803521374312d6c686b3379797a3632376d6c71653233d2011374312d6c686b3379797a3632376d6c71653233', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('waiting', 2208284348925678, X'1a106167656e74206f662077616974696e672001400248fb95a2eda4ff9803521374312d71796537716f77707135356935676f649a010412020203a201440a1374312d71796537716f77707135356935676f64121374312d71796537716f77707135356935676f641a0b08eccddcd90610c08b872d2a0b08ecb6ecd90610c08b872db201020203c80101d2011374312d71796537716f77707135356935676f64', NULL, 0, 0, 1799035756094488);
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
INSERT INTO idempotency_entry VALUES ('forgotten', 1, ''||char(1)||'1', 6, 24, NULL, X'0a470a1374312d62356e7a64706e6975666b3669616e6610062001420c08ebcddcd90610a0c7f1c2014a0c08ebcddcd90610c0e3bfd301520c08ebcddcd90610f88c93e001580260011001180120d8aaf8eca4ff980330013801500160fbf9f9eca4ff9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20270101040915.408708000forgotten'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 91, 4952376555696339, X'0a6d0a1374312d726567626f747a63336b6966626e6f7510032001420c08ebcddcd90610e8edbcae024a0c08ebcddcd906108099e1c602520c08ebcddcd90610b89485cc02580260017a090a047465616d1201617a0e0a0424612e621206ec84b8ec859882010808011002180320051001180120908b87eda4ff980330013801500160d3e187eda4ff9803', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), 3, ''||char(31)||'20270101040915.634337000finished {세션}/$a.b'''||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'TKY4NGOQ2P7EDQNCKGVOWCU745', 4, 79, 4952376555737253, X'0a620a1374322d6b717a776e746469377169327664366310042001420c08ebcddcd90610e8c6e3cf024a0c08ebcddcd90610e8c6e3cf02520c08ebcddcd9061088adc6df02580260017a0e0a0424612e621206ec84b8ec85987a090a047465616d1201611002180120f19e88eda4ff980330013801500160a5a18aeda4ff9803', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), 4, ''||char(31)||'20270101040915.704177000finished {세션}/$a.b'''||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('suspended', 1, 'T2KMDIMSHEUUCEEMFBIGE4PXLN', 6, 24, 4952376555770116, X'0a470a1374312d6c686b3379797a3632376d6c7165323310062001420c08ebcddcd9061090bd8fe6024a0c08ebcddcd90610f896b9eb02520c08ebcddcd90610a0939cef025802600110011801209be48beda4ff98033001380150016084a28ceda4ff9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20270101040915.751034000suspended'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('abandoned', 1, 'N63F7GKDD755SVBLQE4BS7K422', 2, 9, NULL, X'0a390a1374312d3662746e62647768377a357177656b6610022001420c08ebcddcd9061090edd2f4024a0c08ebcddcd90610e8bbb9fa0258026002100118012081da8deda4ff98033801', CAST('try twice' AS BLOB), CAST('' AS BLOB), 2, ''||char(31)||'20270101040915.781498000abandoned'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('stopped', 1, 'XZJSAGXZKFMDGWQIE3X5M2NKLU', 6, 24, 4952376555844146, X'0a470a1374312d656c637a63676c6e6b327637777a763510062001420c08ebcddcd90610e8bb9586034a0c08ebcddcd90610e0a6fa8c03520c08ebcddcd90610d0cac292035802600110011801209c8990eda4ff980330013801500160b2e490eda4ff9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20270101040915.818241000stopped'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('stopped', 2, 'KLLQ5GPEC6YNBVATI4LY4MRRUG', 7, 101, 4952376555895826, X'0a470a1374322d726a6c68726a766a6b6f69793763623710072001420c08ebcddcd90610f0cbc395034a0c08ebcddcd9061080a7eca203520c08ebcddcd90610d0f094ab03580260011002180220f0ef92eda4ff9803380150016092f893eda4ff9803', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB), 7, ''||char(31)||'20270101040915.850454000stopped'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('stopped', 3, 'eu', 1, 16, NULL, X'0a370a1374332d7232737073637a71666f796b6e6b66611001420c08ebcddcd90610d8ed93b003580260017a0c0a06726567696f6e12026575100338015001', CAST('eu' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040915.906295000stopped'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('stopped', 4, 'us', 1, 16, NULL, X'0a370a1374342d3534616b356c627a636a6e6a35346c651001420c08ebcddcd90610c0b4e7b703580260017a0c0a06726567696f6e12027573100438015001', CAST('us' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040915.922344000stopped'||char(31)||'014');
INSERT INTO idempotency_entry VALUES ('imported', 2, 'XZJSAGXZKFMDGWQIE3X5M2NKLU', 6, 24, 4952376555844146, X'0a470a1374312d656c637a63676c6e6b327637777a763510062001420c08ebcddcd90610e8bb9586034a0c08ebcddcd90610e0a6fa8c03520c08ebcddcd90610d0cac2920358026001100238015001', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB), 6, ''||char(31)||'20270101040915.818241000imported'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('imported', 3, 'KLLQ5GPEC6YNBVATI4LY4MRRUG', 7, 101, 4952376555895826, X'0a470a1374322d726a6c68726a766a6b6f69793763623710072001420c08ebcddcd90610f0cbc395034a0c08ebcddcd9061080a7eca203520c08ebcddcd90610d0f094ab0358026001100338015001', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB), 7, ''||char(31)||'20270101040915.850454000imported'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('imported', 4, 'eu', 1, 16, NULL, X'0a370a1374332d7232737073637a71666f796b6e6b66611001420c08ebcddcd90610d8ed93b003580260017a0c0a06726567696f6e12026575100438015001', CAST('eu' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040915.906295000imported'||char(31)||'014');
INSERT INTO idempotency_entry VALUES ('imported', 5, 'us', 1, 16, NULL, X'0a370a1374342d3534616b356c627a636a6e6a35346c651001420c08ebcddcd90610c0b4e7b703580260017a0c0a06726567696f6e12027573100538015001', CAST('us' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040915.922344000imported'||char(31)||'015');
INSERT INTO idempotency_entry VALUES ('waiting', 1, 'DGTYUJLNTUTHDDWJ5WX2CNAY3W', 6, 251, 4952376556094488, X'0a540a1374312d71796537716f77707135356935676f6410062001420b08eccddcd90610f8daf2114a0b08eccddcd90610d0c1c21c520b08eccddcd90610c08b872d5802600382010410072007ba010308901cc801011001180120a2f99deda4ff9803300138015001609888a0eda4ff98036a087265736561726368', CAST('refund me' AS BLOB), X'aa013b0a046d696e653207726566756e64733802420379657352146b65793a7337626c6d696e796e362061646d696e620b08eccddcd9061080c990386801aa013a0a0673686172656432046d61696c3802420379657352146b65793a7337626c6d696e796e362061646d696e620b08eccddcd90610f8d8c23d6802aa01290a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803801aa01480a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d33643763393231626530653730623562316137386637623164633931383834323801', 0, ''||char(31)||'20270101040916.037531000waiting'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('sub-3d7c921be0e70b5b1a78f7b1dc918842', 1, 'AYMA7MXUYELHN2N5XQSZK2TI5P', 1, 10, NULL, X'0a280a1374312d6d73737565613636786867323361736b1001420b08eccddcd90610f880ad3258026001100138015001', CAST('look it up' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.105595000sub-3d7c921be0e70b5b1a78f7b1dc918842'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('waiting', 2, '4B5H66K5HWS6CWHFAYOZMLLWOH', 1, 9, NULL, X'0a280a1374322d786d72326d36707969676676733468671001420b08eccddcd90610f8e9da4158026001100238015001', CAST('in French' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.137803000waiting'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('retryable', 1, 'EAWA4F676BOB476ERFVRCDEJ4F', 4, 43, 4952376556202389, X'0a440a1374312d6c75336e366f6f65326f6e6c3634333410042001420b08eccddcd90610e0c88e514a0b08eccddcd90610a8dbe858520b08eccddcd9061088ecc06058026003100118012099d5a5eda4ff98033001380150016095d3a6eda4ff9803', CAST('refund me' AS BLOB), X'8a011f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880', 4, ''||char(31)||'20270101040916.170108000retryable'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('scheduled', 1, 'OI7ZSRHGUOIEW6CQZ3ZIATN66E', 1, 8, NULL, X'0a360a1374312d726676766d66626e79676a73377a35731001420b08eccddcd906108099876a58026001b2010b08ecf3f9a407109badb369100138015001', CAST('in years' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.222416000scheduled'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('conversation', 1, '47W72BAF6IN6KHUC67JFBCZHGG', 6, 69, 4952376556273049, X'0a5b0a1374312d3237696e77636a6e73666e766a6a356110062001420b08eccddcd9061080d9c26b4a0b08eccddcd90610e8b3a779520c08eccddcd90610a8cb9982015802600192011374322d6d6671617572636136736f626c3675761001180120c1e9a9eda4ff98033001380150016099fbaaeda4ff9803', CAST('hi' AS BLOB), X'aa01400a0573686172652001320773686172696e67380242037965735213757365723a6f776e6572207bec84b8ec85987d620c08eccddcd90610b8f7b68a0168017801', 6, ''||char(31)||'20270101040916.225488000conversation'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('conversation', 2, '2DN4AZ7HNS6WEAQTUT2YFH5QPT', 1, 0, NULL, X'0a540a1374322d6d6671617572636136736f626c36757610013a1374312d3237696e77636a6e73666e766a6a3561420c08eccddcd90610b8f7b68a0158026001c2011374312d3237696e77636a6e73666e766a6a356110023801421374312d3237696e77636a6e73666e766a6a35615001', CAST('' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.290307000conversation'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('queued', 1, 'WZSK6N5KI2VUMH2KBL5STBBHSJ', 1, 25, NULL, X'0a340a1374312d6e3775786f6f7a6262346e636e326d621001420c08eccddcd90610b0af8e9b01580360017a090a047465616d120161100138015001', CAST('default: later' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.325294000queued'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('queued', 2, '6UUVYTRHUCFFSEMOYFUGQDKVE3', 1, 26, NULL, X'0a340a1374322d376f6d67667469617165723667676f351001420c08eccddcd90610d8d4909e01580260017a090a047465616d120161100238015001', CAST('default: next 1' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.331623000queued'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('queued', 3, 'VRAXHRX6V5TIQJD3OU32YPFNWH', 1, 26, NULL, X'0a340a1374332d6d78617a797763756d636b61717671771001420c08eccddcd90610c885aea201580260017a090a047465616d120161100338015001', CAST('default: next 2' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.340493000queued'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('queued', 4, 'YDZHPV7NIQEHBABOFKKAW6IA57', 1, 23, NULL, X'0a340a1374342d37646c3269686b6375756b37703234721001420c08eccddcd90610d89b88a701580160017a090a047465616d120161100438015001', CAST('default: now' AS BLOB), CAST('' AS BLOB), 1, ''||char(31)||'20270101040916.350359000queued'||char(31)||'014');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, 'YKZ7EGP6LDB3LUYMZ7SG6ADUFS', 1, 22, NULL, X'0a340a1374312d6a6b7a3566636b6f776c776a696732661001420c08eccddcd9061088cf98b601580360017a090a047465616d120161100138015001', CAST('acme: later' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20270101040916.382085000queued'||char(31)||'011');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, '7BMRAC4QWMZP5DBYCRBXXBYEZ6', 1, 23, NULL, X'0a340a1374322d75767337777a7165616f7461707369611001420c08eccddcd90610b8aa99b801580260017a090a047465616d120161100238015001', CAST('acme: next 1' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20270101040916.386291000queued'||char(31)||'012');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, '4PQK4G5DGUPH56VWZONHPJISOA', 1, 23, NULL, X'0a340a1374332d6f6c34716a66646c7a666569707478711001420c08eccddcd90610e880e6bd01580260017a090a047465616d120161100338015001', CAST('acme: next 2' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20270101040916.398033000queued'||char(31)||'013');
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, 'WI5VUX4PRCUYZCUBG36S3I53GB', 1, 20, NULL, X'0a340a1374342d34366a77777473646c61776f6c32766b1001420c08eccddcd90610c8ffd5bf01580160017a090a047465616d120161100438015001', CAST('acme: now' AS BLOB), CAST('' AS BLOB), 1, 'acme'||char(31)||'20270101040916.401965000queued'||char(31)||'014');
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
INSERT INTO background_task VALUES ('task of waiting', '', 'waiting', 0, '', '', '', '', 0, 1798776556146000, 912695597184828, 'PENDING', NULL, 1798776556149000, '', '', '', NULL, 'it died');
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798776556359000, 2007489167187092, 'PENDING', NULL, NULL, '', 'default', '', NULL, '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798776556361000, 3780226435959152, 'COMPLETED', 1798776556361000, NULL, '', '', '', NULL, '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798776556364000, 4113088322389934, 'RUNNING', NULL, 1798776556364000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798776556411000, 440109603469147, 'PENDING', NULL, NULL, '', 'acme', '', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798776556414000, 619869673807987, 'COMPLETED', 1798776556414000, NULL, '', '', '', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798776556419000, 2734047159696918, 'RUNNING', NULL, 1798776556419000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', NULL, '');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
CREATE INDEX background_task_notice_idx ON background_task (notice_due) WHERE notice_due IS NOT NULL;
COMMIT;
