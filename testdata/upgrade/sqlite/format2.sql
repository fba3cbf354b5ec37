BEGIN;
CREATE TABLE sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
INSERT INTO sessiond_schema VALUES ('lease', 2, 2);
INSERT INTO sessiond_schema VALUES ('records', 3, 3);
INSERT INTO sessiond_schema VALUES ('inbox', 2, 2);
INSERT INTO sessiond_schema VALUES ('signal', 3, 2);
INSERT INTO sessiond_schema VALUES ('idempotency', 3, 3);
INSERT INTO sessiond_schema VALUES ('tasks', 2, 1);
CREATE TABLE conversation_lock (
  conversation_id  TEXT PRIMARY KEY,
  holder_id        TEXT,
  fencing_token    INTEGER NOT NULL,
  lease_expires_at INTEGER NOT NULL
, worker_key TEXT, hidden_until INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO conversation_lock VALUES ('abandoned', NULL, 1, 1798700434903297, NULL, 1798700435926763);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798700732044870, NULL, NULL);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798700723123818, NULL, NULL);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798700721867982, NULL, NULL);
INSERT INTO conversation_lock VALUES ('imported', NULL, 1, 1798700457674930, NULL, NULL);
INSERT INTO conversation_lock VALUES ('retryable', NULL, 1, 1798700729462650, NULL, NULL);
INSERT INTO conversation_lock VALUES ('stopped', NULL, 2, 1798700726153844, NULL, NULL);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798700724361644, NULL, NULL);
INSERT INTO conversation_lock VALUES ('waiting', NULL, 1, 1798700728178332, NULL, NULL);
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
) STRICT;
INSERT INTO session_record VALUES ('forgotten', '', 1583464917325967, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798700421998000, '{"stamp":1,"version":1,"holderId":"worker#5ee457b6cacb5d8cb893b49e067a94a9","createdAt":"2026-12-31T07:00:21.711Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-lbmncvwfpbejqggw","state":6,"fence":1,"committedAt":"2026-12-31T07:00:21.998Z"}}', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 3369943578639354, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798700423827000, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#082f1fd60715b2bf61034bf0f3f01c56","createdAt":"2026-12-31T07:00:22.927Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-hw4zzudakl4ej2v6","state":4,"fence":1,"committedAt":"2026-12-31T07:00:23.827Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}');
INSERT INTO session_record VALUES ('suspended', '', 1522993864959115, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798700424524000, '{"stamp":1,"version":1,"holderId":"worker#2c3d5df214701db75b4184bbdb515b15","createdAt":"2026-12-31T07:00:24.226Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-u7x6ql7yd33tc5wz","state":6,"fence":1,"committedAt":"2026-12-31T07:00:24.524Z"}}', '');
INSERT INTO session_record VALUES ('abandoned', '', 387009367090475, 0, 'agent of abandoned', 0, '', '', 1798700425294000, '{"stamp":1,"version":1,"holderId":"dead worker#6cb7456436fb549305f15d98d461b3d1","createdAt":"2026-12-31T07:00:24.758Z","messageCount":1,"transcriptBytes":12}', '');
INSERT INTO session_record VALUES ('stopped', '', 3023944377269789, 0, 'agent of stopped', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798700426885000, '{"stamp":3,"version":1,"createdAt":"2026-12-31T07:00:25.388Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-m5qrcr6hc6inr4fv","state":6,"fence":1,"committedAt":"2026-12-31T07:00:25.696Z"},"lostTurn":{"id":"t2-gjs5j5sbechno4sp","state":7,"fence":2,"endedAt":"2026-12-31T07:00:26.562044Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', '{"region":"us"}');
INSERT INTO session_record VALUES ('imported', '', 3226705778429225, 0, 'agent of imported', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798700426885000, '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-31T07:00:25.388Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-m5qrcr6hc6inr4fv","state":6,"fence":0,"committedAt":"2026-12-31T07:00:25.696Z"},"lostTurn":{"id":"t2-gjs5j5sbechno4sp","state":7,"fence":0,"endedAt":"2026-12-31T07:00:26.562044Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '{"region":"us"}');
INSERT INTO session_record VALUES ('waiting', '', 3090099943746289, 0, 'agent of waiting', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":37,"completionTokens":0,"totalTokens":37}', '', 1798700429313000, '{"stamp":1,"version":2,"lastPosition":5,"holderId":"worker#fa83ec23b1a7b418bd9d9e11bb43f83a","createdAt":"2026-12-31T07:00:28.057Z","messageCount":2,"transcriptBytes":16,"lastTurn":{"id":"t1-xjwgze3jdvobe6xb","state":6,"fence":1,"committedAt":"2026-12-31T07:00:28.495Z"},"journal":{"chainId":"t1-xjwgze3jdvobe6xb","steps":2,"bytes":31},"base":{"firstTurnId":"t1-xjwgze3jdvobe6xb","messageCount":1,"savedState":true}}', '');
INSERT INTO session_record VALUES ('sub-feb699f3196536598d30464ab8b3b2ec', '', 1887444977029018, 0, 'helper', 0, '', '', 1798700428679000, '{"createdAt":"2026-12-31T07:00:28.679Z","parent":{"sessionId":"waiting","turnId":"t1-xjwgze3jdvobe6xb","wait":"research","rootSessionId":"waiting","depth":1}}', '');
INSERT INTO session_record VALUES (''||char(1)||'agent of waiting', '', 439529700623436, 1, '', 0, '', '', 1798700429016000, '{"lastPosition":1}', '');
INSERT INTO session_record VALUES ('retryable', '', 3561519504712699, 0, 'agent of retryable', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798700429810000, '{"stamp":1,"version":1,"lastPosition":1,"holderId":"worker#1010234423c6bfa7c073dd796bf5bb85","createdAt":"2026-12-31T07:00:29.36Z","lastTurn":{"id":"t1-aayjyp4q3tcaguju","state":4,"fence":1,"committedAt":"2026-12-31T07:00:29.81Z"},"journal":{"chainId":"t1-aayjyp4q3tcaguju","steps":1,"bytes":4},"base":{"firstTurnId":"t1-aayjyp4q3tcaguju"}}', '');
INSERT INTO session_record VALUES ('scheduled', '', 2949144143932732, 0, 'agent of scheduled', 0, '', '', 1798700430045000, '{"createdAt":"2026-12-31T07:00:30.045Z"}', '');
INSERT INTO session_record VALUES ('queued', '', 2775553881335517, 0, 'agent of queued', 0, '', '', 1798700430124000, '{"createdAt":"2026-12-31T07:00:30.124Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 3911149514384658, 0, 'agent of queued', 0, '', '', 1798700430795000, '{"createdAt":"2026-12-31T07:00:30.795Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('deleted', '', 1192988953470062, 1, '', 0, '', '', 1798700432635054, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '');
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
INSERT INTO session_text VALUES ('suspended', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('suspended', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('waiting', 'worker_state', CAST('during' AS BLOB));
INSERT INTO session_text VALUES ('waiting', 'last_result', X'3a0f0a046d696e653207726566756e64733a0e0a0673686172656432046d61696c3a270a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803a460a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d66656236393966333139363533363539386433303436346162386233623265634a110880bfd8a089fd98031204100720071801');
INSERT INTO session_text VALUES ('retryable', 'last_result', X'4a0908b791a4a189fd9803');
CREATE TABLE session_message (
  session_id  TEXT NOT NULL,
  seq         INTEGER NOT NULL,
  byte_offset INTEGER NOT NULL,
  turn_id     TEXT NOT NULL,
  created_at  INTEGER NOT NULL,
  body        BLOB NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT;
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-lbmncvwfpbejqggw', 1798700421998000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798700423205000, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798700423306000, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-jjnydcncjdmlq7pp', 1798700423732000, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-u7x6ql7yd33tc5wz', 1798700424524000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-sg45ih5eowf6y6ik', 1798700425294000, CAST('"checkpoint"' AS BLOB));
INSERT INTO session_message VALUES ('stopped', 1, 0, 't1-m5qrcr6hc6inr4fv', 1798700425696000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('imported', 1, 0, 't1-m5qrcr6hc6inr4fv', 1798700425696000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('waiting', 1, 0, '', 1798700428286000, CAST('"before"' AS BLOB));
INSERT INTO session_message VALUES ('waiting', 2, 8, 't1-xjwgze3jdvobe6xb', 1798700428495000, CAST('"during"' AS BLOB));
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
INSERT INTO session_value VALUES ('waiting', 'steps/t1-xjwgze3jdvobe6xb', 'plan', 1, NULL, X'0a4a1a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98802a0410072007321374312d786a77677a65336a64766f6265367862420c088cfbd7d9061080edefbb01');
INSERT INTO session_value VALUES ('waiting', 'steps/t1-xjwgze3jdvobe6xb', 'refund', 2, NULL, X'0a23321374312d786a77677a65336a64766f62653678623a0c088cfbd7d9061080c7b4c501');
INSERT INTO session_value VALUES ('waiting', 'base', 'state', 3, NULL, CAST('before' AS BLOB));
INSERT INTO session_value VALUES ('waiting', 'grants', 'refunds', 4, NULL, X'0a320a07726566756e647312037965731a146b65793a6b7279376e73786870702061646d696e2a0c088cfbd7d90610f8b7e38303');
INSERT INTO session_value VALUES (''||char(1)||'agent of waiting', 'grants', 'mail', 1, NULL, X'0a2f0a046d61696c12037965731a146b65793a6b7279376e73786870702061646d696e2a0c088cfbd7d90610d8be84d603');
INSERT INTO session_value VALUES ('waiting', 'tasks', '86e8b0d190342c6f6377eada4f2f6418', 5, NULL, CAST(''||char(16)||''||char(30)||' '||char(30)||'' AS BLOB));
INSERT INTO session_value VALUES ('retryable', 'steps/t1-aayjyp4q3tcaguju', 'refund', 1, NULL, X'0a291a0470616964321374312d6161796a797034713374636167756a75420c088dfbd7d90610c0c9a7cd02');
CREATE INDEX session_value_order_idx ON session_value (session_id, group_name, position);
CREATE INDEX session_value_expiry_idx ON session_value (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE conversation_mailbox (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  generation      INTEGER NOT NULL,
  agent_key       TEXT NOT NULL,
  ready_at        INTEGER,
  expires_at      INTEGER
, queued_at INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO conversation_mailbox VALUES ('abandoned', 610093023407391, 0, 'agent of abandoned', 1798700424834856, NULL, 1798700424834856);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 172956739746486, 0, 'acme'||char(31)||'agent of queued', 1798700430883042, NULL, 1798700430883042);
INSERT INTO conversation_mailbox VALUES ('deleted', 3078945335515091, 1, '', NULL, 1798700492571732, NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 1986015465114543, 0, 'agent of finished {세션}/$a.b''', 1798700423061634, NULL, 1798700423061634);
INSERT INTO conversation_mailbox VALUES ('forgotten', 1258186467800769, 0, 'agent of forgotten', 1798700421800060, NULL, 1798700421800060);
INSERT INTO conversation_mailbox VALUES ('imported', 2371515413412021, 1, 'agent of imported', 1798700428012854, NULL, 1798700428012854);
INSERT INTO conversation_mailbox VALUES ('queued', 1246247746294301, 0, 'agent of queued', 1798700430208791, NULL, 1798700430208791);
INSERT INTO conversation_mailbox VALUES ('retryable', 1287298140798680, 0, 'agent of retryable', 1798700429387709, NULL, 1798700429387709);
INSERT INTO conversation_mailbox VALUES ('stopped', 1833643864703457, 0, 'agent of stopped', 1798700425479258, NULL, 1798700425479258);
INSERT INTO conversation_mailbox VALUES ('sub-feb699f3196536598d30464ab8b3b2ec', 468278641663999, 0, 'helper', 1798700428725414, NULL, 1798700428725414);
INSERT INTO conversation_mailbox VALUES ('suspended', 3872515786295855, 0, 'agent of suspended', 1798700424310315, NULL, 1798700424310315);
INSERT INTO conversation_mailbox VALUES ('waiting', 3364800399201189, 0, 'agent of waiting', 1798700428119159, NULL, 1798700428119159);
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
INSERT INTO conversation_signal VALUES ('forgotten', 1, 0, 'TURN_STARTED', 't1-lbmncvwfpbejqggw', 1, 0, 256, 0, 1798700421958008, NULL, 1);
INSERT INTO conversation_signal VALUES ('forgotten', 2, 0, 'TURN_RESULT', 't1-lbmncvwfpbejqggw', 1, 256, 345, 1, 1798700422124306, X'0a1374312d6c626d6e637677667062656a71676777100620012a066d617920493f420c0885fbd7d90610f89fadee024a0c0885fbd7d9061080fdbab703520b0886fbd7d90610b0b8db2d580260016a09666f72676f7474656e', 2);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-jjnydcncjdmlq7pp', 1, 0, 256, 0, 1798700423593111, NULL, 1);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENTS', 't1-jjnydcncjdmlq7pp', 1, 256, 551, 0, 1798700423709225, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀'||char(8)||'thinking' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-jjnydcncjdmlq7pp', 1, 807, 395, 1, 1798700423758993, X'0a1374312d6a6a6e7964636e636a646d6c71377070100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b0887fbd7d90610b8fce10c4a0c0887fbd7d90610b0d2df8702520c0887fbd7d9061088f1c1e702580260016a1766696e6973686564207bec84b8ec85987d2f24612e62278201080801100218032005', 4);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-hw4zzudakl4ej2v6', 1, 1202, 256, 0, 1798700423808363, NULL, 5);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-hw4zzudakl4ej2v6', 1, 1458, 399, 1, 1798700424105396, X'0a1374322d6877347a7a7564616b6c34656a32763610042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c0887fbd7d90610a8fdcaf4024a0c0887fbd7d90610a8fdcaf402520b0888fbd7d90610b89d8c25580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227', 6);
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-u7x6ql7yd33tc5wz', 1, 0, 256, 0, 1798700424501810, NULL, 1);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-u7x6ql7yd33tc5wz', 1, 256, 345, 1, 1798700424658691, X'0a1374312d75377836716c3779643333746335777a100620012a066d617920493f420b0888fbd7d90610e09ffd764a0c0888fbd7d90610c0e7bbc601520c0888fbd7d9061080e9d3a602580260016a0973757370656e646564', 2);
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-sg45ih5eowf6y6ik', 1, 0, 256, 0, 1798700425158323, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 1, 0, 'TURN_STARTED', 't1-m5qrcr6hc6inr4fv', 1, 0, 256, 0, 1798700425610969, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 2, 0, 'TURN_RESULT', 't1-m5qrcr6hc6inr4fv', 1, 256, 344, 1, 1798700425876716, X'0a1374312d6d357172637236686336696e72346676100620012a066d617920493f420c0889fbd7d90610b8a298d5014a0c0889fbd7d90610a8dcfe9302520c0889fbd7d9061080dbf68b03580260016a0773746f70706564', 2);
INSERT INTO conversation_signal VALUES ('stopped', 3, 0, 'TURN_STARTED', 't2-gjs5j5sbechno4sp', 1, 600, 256, 0, 1798700426270533, NULL, 3);
INSERT INTO conversation_signal VALUES ('stopped', 4, 0, 'TURN_RESULT', 't2-gjs5j5sbechno4sp', 1, 856, 431, 1, 1798700426628767, X'0a1374322d676a73356a3573626563686e6f34737010072001325e0a0853485554444f574e125274686520776f726b6572207368757420646f776e2061667465722069742068616420626567756e20746865207475726e2c20616e6420746865207475726e20686173206e6f20617474656d7074206c656674420c0889fbd7d90610f0cdafd3034a0b088afbd7d9061098a6d976520c088afbd7d90610e0b8808c02580260016a0773746f70706564', 4);
INSERT INTO conversation_signal VALUES ('imported', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798700427367424, NULL, 1);
INSERT INTO conversation_signal VALUES ('waiting', 1, 0, 'TURN_STARTED', 't1-xjwgze3jdvobe6xb', 1, 0, 256, 0, 1798700428334726, NULL, 1);
INSERT INTO conversation_signal VALUES ('waiting', 2, 0, 'TURN_RESULT', 't1-xjwgze3jdvobe6xb', 1, 256, 509, 1, 1798700428655624, X'0a1374312d786a77677a65336a64766f626536786210062001420b088cfbd7d9061088e88a2d4a0c088cfbd7d9061080a88a9101520c088cfbd7d90610c0a0cb8e02580260036a0777616974696e6782010410072007aa01110a046d696e653207726566756e64733801aa01100a0673686172656432046d61696c3801aa01290a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803801aa01480a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d66656236393966333139363533363539386433303436346162386233623265633801ba010308901cc80101', 2);
INSERT INTO conversation_signal VALUES ('retryable', 1, 0, 'TURN_STARTED', 't1-aayjyp4q3tcaguju', 1, 0, 256, 0, 1798700429563087, NULL, 1);
INSERT INTO conversation_signal VALUES ('retryable', 2, 0, 'EVENTS', 't1-aayjyp4q3tcaguju', 1, 256, 287, 0, 1798700429782318, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('retryable', 3, 0, 'TURN_RESULT', 't1-aayjyp4q3tcaguju', 1, 543, 338, 1, 1798700429958810, X'0a1374312d6161796a797034713374636167756a7510042001420c088dfbd7d90610c0e69eb4014a0c088dfbd7d90610d8919b8302520c088dfbd7d90610f8c282b003580260036a09726574727961626c65', 3);
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798700432823072, NULL, 1);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
, run_key       INTEGER NOT NULL DEFAULT 0, run_base      INTEGER NOT NULL DEFAULT 0, run_next      INTEGER NOT NULL DEFAULT 0, kept_size     INTEGER NOT NULL DEFAULT 0, tail_first    INTEGER NOT NULL DEFAULT 0, tail_last     INTEGER NOT NULL DEFAULT 0, generation    INTEGER NOT NULL DEFAULT 0, turn_id       TEXT NOT NULL DEFAULT '', attempt       INTEGER NOT NULL DEFAULT 0, tail_offset   INTEGER NOT NULL DEFAULT 0, tail_size     INTEGER NOT NULL DEFAULT 0, last_event_at INTEGER NOT NULL DEFAULT 0, tail          BLOB) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 2437715284551664, NULL, '{"epoch":"6734821381089595711","first":{"seq":1,"offset":0},"run":{"number":1798700425117682,"open":true,"key":"3464640043900774217"}}', 3464640043900774217, 1, 0, 521, 2, 2, 0, 't1-sg45ih5eowf6y6ik', 1, 256, 265, 1798700425214475, CAST(''||char(9)||'first try' AS BLOB));
INSERT INTO conversation_signal_head VALUES ('deleted', 132799783105645, 1798700432823072, '{"epoch":"17762423218609900783","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798700432823072, NULL);
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 3426067177364960, 1798700423758993, '{"epoch":"476876736755001908","first":{"seq":1,"offset":0},"lastEnding":1798700424077795,"run":{"number":1798700423781369,"requeued":true,"key":"12243133953759536495"}}', 0, 1, 0, 1857, 7, 6, 0, 't2-hw4zzudakl4ej2v6', 1, 1857, 0, 1798700424105396, NULL);
INSERT INTO conversation_signal_head VALUES ('forgotten', 2592299207968238, 1798700422124306, '{"epoch":"6299846345453103901","first":{"seq":1,"offset":0},"lastEnding":1798700422095870,"run":{"number":1798700421921616,"requeued":true,"key":"16837675071773809093"}}', 0, 1, 0, 601, 3, 2, 0, 't1-lbmncvwfpbejqggw', 1, 601, 0, 1798700422124306, NULL);
INSERT INTO conversation_signal_head VALUES ('imported', 146265484983492, 1798700427367424, '{"epoch":"17396613233387414787","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798700427367424, NULL);
INSERT INTO conversation_signal_head VALUES ('retryable', 1997844015212205, 1798700429958810, '{"epoch":"12000460984298290312","first":{"seq":1,"offset":0},"lastEnding":1798700429906011,"run":{"number":1798700429543607,"requeued":true,"key":"5479603844717781191"}}', 0, 1, 0, 881, 4, 3, 0, 't1-aayjyp4q3tcaguju', 1, 881, 0, 1798700429958810, NULL);
INSERT INTO conversation_signal_head VALUES ('stopped', 3427500483671946, 1798700425876716, '{"epoch":"546571852352178939","first":{"seq":1,"offset":0},"lastEnding":1798700426562044,"run":{"number":1798700426248927,"requeued":true,"key":"8559460152231437861"}}', 0, 1, 0, 1287, 5, 4, 0, 't2-gjs5j5sbechno4sp', 1, 1287, 0, 1798700426628767, NULL);
INSERT INTO conversation_signal_head VALUES ('suspended', 2582716829799871, 1798700424658691, '{"epoch":"8208296316422966590","first":{"seq":1,"offset":0},"lastEnding":1798700424617936,"run":{"number":1798700424416216,"requeued":true,"key":"864429324772517329"}}', 0, 1, 0, 601, 3, 2, 0, 't1-u7x6ql7yd33tc5wz', 1, 601, 0, 1798700424658691, NULL);
INSERT INTO conversation_signal_head VALUES ('waiting', 3826011690831725, 1798700428655624, '{"epoch":"7201066157989428938","first":{"seq":1,"offset":0},"lastEnding":1798700428567464,"run":{"number":1798700428304256,"requeued":true,"key":"2916663836669900573"}}', 0, 1, 0, 765, 3, 2, 0, 't1-xjwgze3jdvobe6xb', 1, 765, 0, 1798700428655624, NULL);
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE conversation_signal_bell (
  id     INTEGER PRIMARY KEY,
  sender TEXT NOT NULL,
  batch  BLOB
) STRICT;
INSERT INTO conversation_signal_bell VALUES (1, 'GYFS4EAA2KXWJV44X4A3VDLRBD', X'0a1f080812126167656e74206f6620666f72676f7474656e19f682ebe1f853f59a');
INSERT INTO conversation_signal_bell VALUES (2, 'GYFS4EAA2KXWJV44X4A3VDLRBD', X'0a1608021209666f72676f7474656e19f682ebe1f853f59a');
INSERT INTO conversation_signal_bell VALUES (3, 'GYFS4EAA2KXWJV44X4A3VDLRBD', X'0a1608031209666f72676f7474656e19f682ebe1f853f59a0a1608021209666f72676f7474656e19f682ebe1f853f59a');
INSERT INTO conversation_signal_bell VALUES (4, 'GYFS4EAA2KXWJV44X4A3VDLRBD', X'0a1608071209666f72676f7474656e19f682ebe1f853f59a');
INSERT INTO conversation_signal_bell VALUES (5, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a2d080812206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (6, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (7, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (8, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a240803121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b0a240802121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (9, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b0a240803121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (10, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a240803121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b0a240802121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (11, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a240807121766696e6973686564207bec84b8ec85987d2f24612e6227195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (12, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1f080812126167656e74206f662073757370656e646564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (13, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a160802120973757370656e646564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (14, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a160803120973757370656e646564195b930185b603596b0a160802120973757370656e646564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (15, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a160807120973757370656e646564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (16, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1f080812126167656e74206f66206162616e646f6e6564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (17, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a16080212096162616e646f6e6564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (18, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a16080212096162616e646f6e6564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (19, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1d080812106167656e74206f662073746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (20, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140802120773746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (21, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140802120773746f70706564195b930185b603596b0a140803120773746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (22, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140807120773746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (23, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1d080812106167656e74206f662073746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (24, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140802120773746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (25, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140807120773746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (26, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140803120773746f70706564195b930185b603596b0a140802120773746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (27, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1d080812106167656e74206f662073746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (28, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1d080812106167656e74206f662073746f70706564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (29, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1e080812116167656e74206f6620696d706f72746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (30, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1508061208696d706f72746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (31, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1508011208696d706f72746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (32, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1508071208696d706f72746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (33, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1e080812116167656e74206f6620696d706f72746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (34, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1d080812106167656e74206f662077616974696e67195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (35, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140802120777616974696e67195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (36, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140803120777616974696e67195b930185b603596b0a140802120777616974696e67195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (37, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a130808120668656c706572195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (38, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140807120777616974696e67195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (39, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140803120777616974696e67195b930185b603596b0a140802120777616974696e67195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (40, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140803120777616974696e67195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (41, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1f080812126167656e74206f6620726574727961626c65195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (42, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1608021209726574727961626c65195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (43, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1608021209726574727961626c65195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (44, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1608021209726574727961626c65195b930185b603596b0a1608031209726574727961626c65195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (45, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1608071209726574727961626c65195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (46, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1c0808120f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (47, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1c0808120f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (48, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1c0808120f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (49, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1c0808120f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (50, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a210808121461636d651f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (51, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a210808121461636d651f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (52, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a210808121461636d651f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (53, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a210808121461636d651f6167656e74206f6620717565756564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (54, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140807120764656c65746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (55, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140807120764656c65746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (56, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140807120764656c65746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (57, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1d080812106167656e74206f662064656c65746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (58, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a140806120764656c65746564195b930185b603596b');
INSERT INTO conversation_signal_bell VALUES (59, 'ZRYV4RFNHZXPQT52DE477QWI2K', X'0a1f080812126167656e74206f66206162616e646f6e6564195b930185b603596b');
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
, first_seq INTEGER NOT NULL DEFAULT 0, yield_asked INTEGER NOT NULL DEFAULT 0, due_at INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 3848437996602284, X'1a126167656e74206f66206162616e646f6e65642a660a1374312d73673435696835656f7766367936696b1001180120f2ff959f89fd9803422c6465616420776f726b65722336636237343536343336666235343933303566313564393864343631623364314a0b0889fbd7d90610d0de8e389201060880bce0df0b400148f2ff959f89fd9803d2011374312d73673435696835656f7766367936696b', 1798700424810748, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 2695753281072183, X'1a0f6167656e74206f6620717565756564200440046a0c088efbd7d90610e09c9892039a010c0a020405120202041a020102', 1798700430843575, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('deleted', 2968235517599320, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 1594415280361250, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248e3c3d69e89fd9803521374322d6877347a7a7564616b6c34656a327636d2011374322d6877347a7a7564616b6c34656a327636da012a0a1374322d6877347a7a7564616b6c34656a327636121374322d6877347a7a7564616b6c34656a327636', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('forgotten', 3227269420167425, X'1a126167656e74206f6620666f72676f7474656e400148fec7dd9d89fd9803521374312d6c626d6e637677667062656a71676777d2011374312d6c626d6e637677667062656a71676777', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('imported', 3888704278905723, X'08011a116167656e74206f6620696d706f7274656420024005521374312d6d357172637236686336696e723466766a0c088bfbd7d90610e8b3c6bc0378038001019a010412020406d2011374322d676a73356a3573626563686e6f347370da012a0a1374322d676a73356a3573626563686e6f347370121374322d676a73356a3573626563686e6f347370', 1798700427713422, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('queued', 3849865523223550, X'1a0f6167656e74206f6620717565756564200440046a0b088efbd7d90610f8dfe94b9a010c0a020405120202041a020102', 1798700430159241, 4, 0, NULL);
INSERT INTO idempotency_head VALUES ('retryable', 1634428198887118, X'1a126167656e74206f6620726574727961626c65400148dba0baa189fd9803521374312d6161796a797034713374636167756a75d2011374312d6161796a797034713374636167756a75da012a0a1374312d6161796a797034713374636167756a75121374312d6161796a797034713374636167756a75', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('scheduled', 4220061700360674, X'1a126167656e74206f66207363686564756c65644001aa010d080110021890e4adf3d6ecbc03', NULL, 0, 0, 1956466830045712);
INSERT INTO idempotency_head VALUES ('stopped', 1188011042667740, X'1a106167656e74206f662073746f707065642002400448fc93ee9f89fd9803521374312d6d357172637236686336696e7234667660026a0c088afbd7d90610c8f2d9ca029a010412020305d2011374322d676a73356a3573626563686e6f347370da012a0a1374322d676a73356a3573626563686e6f347370121374322d676a73356a3573626563686e6f347370', 1798700426023270, 3, 0, NULL);
INSERT INTO idempotency_head VALUES ('sub-feb699f3196536598d30464ab8b3b2ec', 3874915297530111, X'1a0668656c706572200140016a0c088cfbd7d9061088f19ec9029a010412020102c2014a0a330a0777616974696e67121374312d786a77677a65336a64766f62653678621a087265736561726368220777616974696e672801121374312d366d6b6e347a6a727471756a6b706562', 1798700428690734, 1, 0, NULL);
INSERT INTO idempotency_head VALUES ('suspended', 3682173101679598, X'1a126167656e74206f662073757370656e646564400148d0bff79e89fd9803521374312d75377836716c3779643333746335777ad2011374312d75377836716c3779643333746335777a', NULL, 0, 0, NULL);
INSERT INTO idempotency_head VALUES ('waiting', 1577633186257676, X'1a106167656e74206f662077616974696e672001400248878b82a189fd9803521374312d786a77677a65336a64766f62653678629a010412020203a201460a1374312d786a77677a65336a64766f6265367862121374312d786a77677a65336a64766f62653678621a0c088cfbd7d90610c0a0cb8e022a0c088ce4e7d90610c0a0cb8e02b201020203c80101d2011374312d786a77677a65336a64766f6265367862', NULL, 0, 0, 1798959628567464);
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
) STRICT;
INSERT INTO idempotency_entry VALUES ('forgotten', 1, ''||char(1)||'1', 6, 24, NULL, X'0a460a1374312d6c626d6e637677667062656a7167677710062001420c0885fbd7d90610f89fadee024a0c0885fbd7d9061080fdbab703520b0886fbd7d90610b0b8db2d580260011001180120d0f6d29d89fd980330013801500160fec7dd9d89fd9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 91, 4952300423753957, X'0a6c0a1374312d6a6a6e7964636e636a646d6c7137707010032001420b0887fbd7d90610b8fce10c4a0c0887fbd7d90610b0d2df8702520c0887fbd7d9061088f1c1e702580260017a0e0a0424612e621206ec84b8ec85987a090a047465616d12016182010808011002180320051001180120dec0b69e89fd980330013801500160e5e1c29e89fd9803', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'QRZFDECVSAO2L3N4A3WEOSU2LD', 4, 79, 4952300424077795, X'0a610a1374322d6877347a7a7564616b6c34656a32763610042001420c0887fbd7d90610a8fdcaf4024a0c0887fbd7d90610a8fdcaf402520b0888fbd7d90610b89d8c25580260017a090a047465616d1201617a0e0a0424612e621206ec84b8ec85981002180120f9b7c49e89fd980330013801500160e3c3d69e89fd9803', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('suspended', 1, 'ATHRNQP6YFXGGBKXF46WWNQCAQ', 6, 24, 4952300424617936, X'0a460a1374312d75377836716c3779643333746335777a10062001420b0888fbd7d90610e09ffd764a0c0888fbd7d90610c0e7bbc601520c0888fbd7d9061080e9d3a602580260011001180120d897eb9e89fd980330013801500160d0bff79e89fd9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('abandoned', 1, '3BJNVWAZIVZPRMFX5C6UYMFVD6', 2, 9, NULL, X'0a380a1374312d73673435696835656f7766367936696b10022001420c0888fbd7d9061090abbe82034a0b0889fbd7d90610d0de8e38580260021001180120f2ff959f89fd98033801', CAST('try twice' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 1, 'PZYDGPXEVDLLBAKMCTP333Y66W', 6, 24, 4952300425830320, X'0a470a1374312d6d357172637236686336696e7234667610062001420c0889fbd7d90610b8a298d5014a0c0889fbd7d90610a8dcfe9302520c0889fbd7d9061080dbf68b03580260011001180120a992b29f89fd980330013801500160b0bfc19f89fd9803', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 2, '2U3Q53FAOWGOJGIACAOHWSZQFZ', 7, 101, 4952300426562044, X'0a460a1374322d676a73356a3573626563686e6f34737010072001420c0889fbd7d90610f0cdafd3034a0b088afbd7d9061098a6d976520c088afbd7d90610e0b8808c02580260011002180220df85db9f89fd98033801500160fc93ee9f89fd9803', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 3, 'eu', 1, 16, NULL, X'0a370a1374332d786f637464757a6d72776332376372771001420c088afbd7d90610c8f2d9ca02580260017a0c0a06726567696f6e12026575100338015001', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 4, 'us', 1, 16, NULL, X'0a370a1374342d79797577766f7666677272793578656c1001420c088afbd7d9061090a9df9303580260017a0c0a06726567696f6e12027573100438015001', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 2, 'PZYDGPXEVDLLBAKMCTP333Y66W', 6, 24, 4952300425830320, X'0a470a1374312d6d357172637236686336696e7234667610062001420c0889fbd7d90610b8a298d5014a0c0889fbd7d90610a8dcfe9302520c0889fbd7d9061080dbf68b0358026001100238015001', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 3, '2U3Q53FAOWGOJGIACAOHWSZQFZ', 7, 101, 4952300426562044, X'0a460a1374322d676a73356a3573626563686e6f34737010072001420c0889fbd7d90610f0cdafd3034a0b088afbd7d9061098a6d976520c088afbd7d90610e0b8808c0258026001100338015001', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 4, 'eu', 1, 16, NULL, X'0a370a1374332d786f637464757a6d72776332376372771001420c088afbd7d90610c8f2d9ca02580260017a0c0a06726567696f6e12026575100438015001', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 5, 'us', 1, 16, NULL, X'0a370a1374342d79797577766f7666677272793578656c1001420c088afbd7d9061090a9df9303580260017a0c0a06726567696f6e12027573100538015001', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('waiting', 1, 'XRLXXTJD272SLCDFF3WMU6DBWB', 6, 253, 4952300428567464, X'0a560a1374312d786a77677a65336a64766f626536786210062001420b088cfbd7d9061088e88a2d4a0c088cfbd7d9061080a88a9101520c088cfbd7d90610c0a0cb8e025802600382010410072007ba010308901cc80101100118012080bfd8a089fd980330013801500160a8c7e8a089fd98036a087265736561726368', CAST('refund me' AS BLOB), X'aa013c0a046d696e653207726566756e64733802420379657352146b65793a6b7279376e73786870702061646d696e620c088cfbd7d90610f8b7e383036801aa013b0a0673686172656432046d61696c3802420379657352146b65793a6b7279376e73786870702061646d696e620c088cfbd7d90610d8be84d6036802aa01290a046f70656e121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f98803801aa01480a0872657365617263682a3a0a0668656c706572120a6c6f6f6b20697420757022247375622d66656236393966333139363533363539386433303436346162386233623265633801');
INSERT INTO idempotency_entry VALUES ('sub-feb699f3196536598d30464ab8b3b2ec', 1, '4D3S7WYZ7ACF7QZK4EUWDZ7G2V', 1, 10, NULL, X'0a290a1374312d366d6b6e347a6a727471756a6b7065621001420c088cfbd7d9061088f19ec90258026001100138015001', CAST('look it up' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('waiting', 2, '6FTY6CQJRDHT76PC2QPOWOEBZD', 1, 9, NULL, X'0a280a1374322d65676a6c326e3670713373717035786f1001420b088dfbd7d906109088bd2b58026001100238015001', CAST('in French' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('retryable', 1, 'EWPZVRGUWPRWUNQDXRVC4EK5KL', 4, 43, 4952300429906011, X'0a470a1374312d6161796a797034713374636167756a7510042001420c088dfbd7d90610c0e69eb4014a0c088dfbd7d90610d8919b8302520c088dfbd7d90610f8c282b003580260031001180120b791a4a189fd980330013801500160dba0baa189fd9803', CAST('refund me' AS BLOB), X'8a011f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880');
INSERT INTO idempotency_entry VALUES ('scheduled', 1, 'I34NUROIBXI7KCOTIVNBATZXDF', 1, 8, NULL, X'0a360a1374312d7936647a73366979767166346e757a331001420b088efbd7d90610a0c6f52858026001b2010b088ea1f5a40710e1fee515100138015001', CAST('in years' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 1, 'ZD7XF7XX36J4VBE5L3LMMQ3PUK', 1, 25, NULL, X'0a330a1374312d71696568756e326168357771736936351001420b088efbd7d90610f8dfe94b580360017a090a047465616d120161100138015001', CAST('default: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 2, 'Q2GAR25XOY266EVJB4RTO5EXFG', 1, 26, NULL, X'0a340a1374322d7274376c6a6466686e6c72717a336f731001420c088efbd7d90610f8b6ab8001580260017a090a047465616d120161100238015001', CAST('default: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 3, 'ANZFOHBUGQAJXT2LFWUV6JRHVJ', 1, 26, NULL, X'0a340a1374332d3364627a776d767971787277717165781001420c088efbd7d90610e8ff80c301580260017a090a047465616d120161100338015001', CAST('default: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 4, '4IYGPLJMWD6ZVQ27AFL4TDB5D4', 1, 23, NULL, X'0a340a1374342d7a786b716c766f7436676f73377a34621001420c088efbd7d90610f0baa6ec01580160017a090a047465616d120161100438015001', CAST('default: now' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, 'G2ATM7MUEQJ6CGPXS2T7LETUHD', 1, 22, NULL, X'0a340a1374312d75757a6a326a713670787936756a6f6e1001420c088efbd7d90610e09c989203580360017a090a047465616d120161100138015001', CAST('acme: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, 'GUDLVQODHPQTPW244I3O26ZBLE', 1, 23, NULL, X'0a340a1374322d6f67727934627566666d6666637476621001420c088efbd7d90610e0d6f5b203580260017a090a047465616d120161100238015001', CAST('acme: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, 'QE3O6JEYTICN3UGI4JWGATTNSR', 1, 23, NULL, X'0a330a1374332d66716d71376d6662716161736f74706b1001420b088ffbd7d90610d0a89e0f580260017a090a047465616d120161100338015001', CAST('acme: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, '36LGDPVH6RZRGGJ6WGZYM4XGLM', 1, 20, NULL, X'0a330a1374342d6d646d36646e6e726e357976656d7a771001420b088ffbd7d90610f8f8e73b580160017a090a047465616d120161100438015001', CAST('acme: now' AS BLOB), CAST('' AS BLOB));
CREATE UNIQUE INDEX idempotency_entry_seq_idx ON idempotency_entry (conversation_id, seq);
CREATE UNIQUE INDEX idempotency_entry_key_idx ON idempotency_entry (conversation_id, key);
CREATE INDEX idempotency_entry_state_idx ON idempotency_entry (conversation_id, state, seq);
CREATE INDEX idempotency_entry_expires_at_idx ON idempotency_entry (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX idempotency_head_due_at_idx ON idempotency_head (due_at) WHERE due_at IS NOT NULL;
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
INSERT INTO background_task VALUES ('task of waiting', '', 'waiting', 0, '', '', '', '', 0, 1798700429132000, 3678394697826125, 'PENDING', NULL, 1798700429202000, '', '', '', NULL, 'it died');
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798700430598000, 2642873034897816, 'PENDING', NULL, NULL, '', 'default', '', NULL, '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798700430670000, 680648293982868, 'COMPLETED', 1798700430670000, NULL, '', '', '', NULL, '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798700430738000, 1777428176802711, 'RUNNING', NULL, 1798700430738000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798700431201000, 1749210488631655, 'PENDING', NULL, NULL, '', 'acme', '', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798700431348000, 2923505150701838, 'COMPLETED', 1798700431348000, NULL, '', '', '', NULL, '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798700431465000, 2471375197571688, 'RUNNING', NULL, 1798700431465000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', NULL, '');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
CREATE INDEX background_task_notice_idx ON background_task (notice_due) WHERE notice_due IS NOT NULL;
COMMIT;
