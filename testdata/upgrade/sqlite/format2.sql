BEGIN;
CREATE TABLE sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
INSERT INTO sessiond_schema VALUES ('lease', 2, 2);
INSERT INTO sessiond_schema VALUES ('records', 2, 1);
INSERT INTO sessiond_schema VALUES ('inbox', 2, 2);
INSERT INTO sessiond_schema VALUES ('signal', 3, 2);
INSERT INTO sessiond_schema VALUES ('idempotency', 2, 2);
INSERT INTO sessiond_schema VALUES ('tasks', 1, 1);
CREATE TABLE conversation_lock (
  conversation_id  TEXT PRIMARY KEY,
  holder_id        TEXT,
  fencing_token    INTEGER NOT NULL,
  lease_expires_at INTEGER NOT NULL
, worker_key TEXT, hidden_until INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#a198bc3fdfa52e67f656520b041c7729', 1, 1798687406789871, NULL, NULL);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798687697077033, NULL, NULL);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798687696669698, NULL, NULL);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798687696388706, NULL, NULL);
INSERT INTO conversation_lock VALUES ('imported', NULL, 1, 1798687426933921, NULL, NULL);
INSERT INTO conversation_lock VALUES ('stopped', NULL, 2, 1798687696841068, NULL, NULL);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798687696763142, NULL, NULL);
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
INSERT INTO session_record VALUES ('forgotten', '', 2991346502519437, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798687396408000, '{"stamp":1,"version":1,"holderId":"worker#3cf705c7eafb639a5f8910f93e387a3e","createdAt":"2026-12-31T03:23:16.376Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-rmrybut6qkrj5kne","state":6,"fence":1,"committedAt":"2026-12-31T03:23:16.408Z"}}', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 3770181285613995, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798687396749000, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#f3dbac31f7695940f1f723b9ab622e9f","createdAt":"2026-12-31T03:23:16.655Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-puzoxhnddetkvxia","state":4,"fence":1,"committedAt":"2026-12-31T03:23:16.749Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}');
INSERT INTO session_record VALUES ('suspended', '', 3212632729079776, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798687396771000, '{"stamp":1,"version":1,"holderId":"worker#af507d88a7597c3cb3269ccb1c9b8868","createdAt":"2026-12-31T03:23:16.758Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-mfpdkvqaqseejp72","state":6,"fence":1,"committedAt":"2026-12-31T03:23:16.771Z"}}', '');
INSERT INTO session_record VALUES ('abandoned', '', 3291958908582911, 0, 'agent of abandoned', 0, '', '', 1798687396805000, '{"stamp":1,"version":1,"holderId":"dead worker#a198bc3fdfa52e67f656520b041c7729","createdAt":"2026-12-31T03:23:16.783Z","messageCount":1,"transcriptBytes":12}', '');
INSERT INTO session_record VALUES ('stopped', '', 3258527065751532, 0, 'agent of stopped', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798687396881000, '{"stamp":3,"version":1,"createdAt":"2026-12-31T03:23:16.809Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-lddigvqnhhvjrigc","state":6,"fence":1,"committedAt":"2026-12-31T03:23:16.828Z"},"lostTurn":{"id":"t2-mhvhhz35fqscj3jj","state":7,"fence":2,"endedAt":"2026-12-31T03:23:16.864984Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', '{"region":"us"}');
INSERT INTO session_record VALUES ('imported', '', 2901205564380991, 0, 'agent of imported', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798687396881000, '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-31T03:23:16.809Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-lddigvqnhhvjrigc","state":6,"fence":0,"committedAt":"2026-12-31T03:23:16.828Z"},"lostTurn":{"id":"t2-mhvhhz35fqscj3jj","state":7,"fence":0,"endedAt":"2026-12-31T03:23:16.864984Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '{"region":"us"}');
INSERT INTO session_record VALUES ('queued', '', 2938217216869076, 0, 'agent of queued', 0, '', '', 1798687396963000, '{"createdAt":"2026-12-31T03:23:16.963Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 2194759436942764, 0, 'agent of queued', 0, '', '', 1798687397002000, '{"createdAt":"2026-12-31T03:23:17.002Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('deleted', '', 3639480671830060, 1, '', 0, '', '', 1798687397118887, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '');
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
INSERT INTO session_text VALUES ('imported', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
CREATE TABLE session_message (
  session_id  TEXT NOT NULL,
  seq         INTEGER NOT NULL,
  byte_offset INTEGER NOT NULL,
  turn_id     TEXT NOT NULL,
  created_at  INTEGER NOT NULL,
  body        BLOB NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT;
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-rmrybut6qkrj5kne', 1798687396408000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798687396690000, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798687396698000, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-k4jhl4ppyzx3jr4f', 1798687396729000, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-mfpdkvqaqseejp72', 1798687396771000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-uoz2zrkyp3sdcwpx', 1798687396805000, CAST('"checkpoint"' AS BLOB));
INSERT INTO session_message VALUES ('stopped', 1, 0, 't1-lddigvqnhhvjrigc', 1798687396828000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('imported', 1, 0, 't1-lddigvqnhhvjrigc', 1798687396828000, CAST('"may I?"' AS BLOB));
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
CREATE TABLE conversation_mailbox (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  generation      INTEGER NOT NULL,
  agent_key       TEXT NOT NULL,
  ready_at        INTEGER,
  expires_at      INTEGER
, queued_at INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO conversation_mailbox VALUES ('abandoned', 4387674448700369, 0, 'agent of abandoned', 1798687396786677, NULL, 1798687396786677);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 876486535930984, 0, 'acme'||char(31)||'agent of queued', 1798687397005749, NULL, 1798687397005749);
INSERT INTO conversation_mailbox VALUES ('deleted', 2737198613825707, 1, '', NULL, 1798687457114690, NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 1447614973603823, 0, 'agent of finished {세션}/$a.b''', 1798687396663729, NULL, 1798687396663729);
INSERT INTO conversation_mailbox VALUES ('forgotten', 1890654746633727, 0, 'agent of forgotten', 1798687396383822, NULL, 1798687396383822);
INSERT INTO conversation_mailbox VALUES ('imported', 1842058967539974, 1, 'agent of imported', 1798687396959700, NULL, 1798687396959700);
INSERT INTO conversation_mailbox VALUES ('queued', 2686834251141366, 0, 'agent of queued', 1798687396969884, NULL, 1798687396969884);
INSERT INTO conversation_mailbox VALUES ('stopped', 480452007603216, 0, 'agent of stopped', 1798687396813495, NULL, 1798687396813495);
INSERT INTO conversation_mailbox VALUES ('suspended', 858781395119817, 0, 'agent of suspended', 1798687396761215, NULL, 1798687396761215);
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
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-k4jhl4ppyzx3jr4f', 1, 0, 256, 0, 1798687396714494, NULL, 1);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENTS', 't1-k4jhl4ppyzx3jr4f', 1, 256, 551, 0, 1798687396718336, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀'||char(8)||'thinking' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-k4jhl4ppyzx3jr4f', 1, 807, 385, 1, 1798687396733612, X'0a1374312d6b346a686c347070797a78336a723466100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08a495d7d90610f8cee6ba024a0c08a495d7d90610a8f3ddd302520c08a495d7d906108880dedc02580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227', 4);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-puzoxhnddetkvxia', 1, 1192, 256, 0, 1798687396745424, NULL, 5);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-puzoxhnddetkvxia', 1, 1448, 400, 1, 1798687396753289, X'0a1374322d70757a6f78686e646465746b7678696110042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08a495d7d906109080d9e2024a0c08a495d7d906109080d9e202520c08a495d7d90610d8c8ade602580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227', 6);
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-mfpdkvqaqseejp72', 1, 0, 256, 0, 1798687396768345, NULL, 1);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-mfpdkvqaqseejp72', 1, 256, 346, 1, 1798687396773899, X'0a1374312d6d6670646b767161717365656a703732100620012a066d617920493f420c08a495d7d90610b0c3b5ea024a0c08a495d7d90610e8c1deed02520c08a495d7d90610808bbbf002580260016a0973757370656e646564', 2);
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-uoz2zrkyp3sdcwpx', 1, 0, 256, 0, 1798687396797872, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 1, 0, 'TURN_STARTED', 't1-lddigvqnhhvjrigc', 1, 0, 256, 0, 1798687396823043, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 2, 0, 'TURN_RESULT', 't1-lddigvqnhhvjrigc', 1, 256, 344, 1, 1798687396831205, X'0a1374312d6c6464696776716e6868766a72696763100620012a066d617920493f420c08a495d7d90610c8fcfe82034a0c08a495d7d90610b8a0ca8703520c08a495d7d90610d0a6e38b03580260016a0773746f70706564', 2);
INSERT INTO conversation_signal VALUES ('stopped', 3, 0, 'TURN_STARTED', 't2-mhvhhz35fqscj3jj', 1, 600, 256, 0, 1798687396848957, NULL, 3);
INSERT INTO conversation_signal VALUES ('stopped', 4, 0, 'TURN_RESULT', 't2-mhvhhz35fqscj3jj', 1, 856, 432, 1, 1798687396868193, X'0a1374322d6d687668687a3335667173636a336a6a10072001325e0a0853485554444f574e125274686520776f726b6572207368757420646f776e2061667465722069742068616420626567756e20746865207475726e2c20616e6420746865207475726e20686173206e6f20617474656d7074206c656674420c08a495d7d90610d8cc848f034a0c08a495d7d90610f8e2f89303520c08a495d7d90610c0b7ba9c03580260016a0773746f70706564', 4);
INSERT INTO conversation_signal VALUES ('imported', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798687396901553, NULL, 1);
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798687397125578, NULL, 1);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
, run_key       INTEGER NOT NULL DEFAULT 0, run_base      INTEGER NOT NULL DEFAULT 0, run_next      INTEGER NOT NULL DEFAULT 0, kept_size     INTEGER NOT NULL DEFAULT 0, tail_first    INTEGER NOT NULL DEFAULT 0, tail_last     INTEGER NOT NULL DEFAULT 0, generation    INTEGER NOT NULL DEFAULT 0, turn_id       TEXT NOT NULL DEFAULT '', attempt       INTEGER NOT NULL DEFAULT 0, tail_offset   INTEGER NOT NULL DEFAULT 0, tail_size     INTEGER NOT NULL DEFAULT 0, last_event_at INTEGER NOT NULL DEFAULT 0, tail          BLOB) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 1467320428092274, NULL, '{"epoch":"16758684985580979096","first":{"seq":1,"offset":0},"run":{"number":1798687396796051,"open":true,"key":"4363895574394573391"}}', 4363895574394573391, 1, 0, 521, 2, 2, 0, 't1-uoz2zrkyp3sdcwpx', 1, 256, 265, 1798687396802272, CAST(''||char(9)||'first try' AS BLOB));
INSERT INTO conversation_signal_head VALUES ('deleted', 314201081272726, 1798687397125578, '{"epoch":"2256409007520183684","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798687397125578, NULL);
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 3825624351987092, 1798687396733612, '{"epoch":"14864302823533133500","first":{"seq":1,"offset":0},"lastEnding":1798687396751527,"run":{"number":1798687396743850,"key":"6343937393789471601"}}', 0, 1, 0, 1848, 7, 6, 0, 't2-puzoxhnddetkvxia', 1, 1848, 0, 1798687396753289, NULL);
INSERT INTO conversation_signal_head VALUES ('forgotten', 2336827390327324, NULL, '{"epoch":"3090852314681461153","first":{"seq":3,"offset":602},"lastEnding":1798687396411760,"run":{"number":1798687396396767,"key":"16537256155977415789"}}', 0, 1, 0, 0, 3, 2, 0, 't1-rmrybut6qkrj5kne', 1, 602, 0, 1798687396414689, NULL);
INSERT INTO conversation_signal_head VALUES ('imported', 1833971064841798, 1798687396901553, '{"epoch":"7317230412539558486","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1,"restoredFrom":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798687396901553, NULL);
INSERT INTO conversation_signal_head VALUES ('stopped', 2729782904184239, 1798687396831205, '{"epoch":"7541659546682412377","first":{"seq":1,"offset":0},"lastEnding":1798687396864984,"run":{"number":1798687396847131,"requeued":true,"key":"3919570139659407609"}}', 0, 1, 0, 1288, 5, 4, 0, 't2-mhvhhz35fqscj3jj', 1, 1288, 0, 1798687396868193, NULL);
INSERT INTO conversation_signal_head VALUES ('suspended', 4169021650702574, 1798687396773899, '{"epoch":"17531702293146670517","first":{"seq":1,"offset":0},"lastEnding":1798687396772720,"run":{"number":1798687396767009,"key":"9908491148119791025"}}', 0, 1, 0, 602, 3, 2, 0, 't1-mfpdkvqaqseejp72', 1, 602, 0, 1798687396773899, NULL);
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE conversation_signal_bell (
  id     INTEGER PRIMARY KEY,
  sender TEXT NOT NULL,
  batch  BLOB
) STRICT;
INSERT INTO conversation_signal_bell VALUES (1, 'JRQFOP45FANLW7IT7RM7WCN5G6', X'0a1f080812126167656e74206f6620666f72676f7474656e1950e3f1f43eb84ed9');
INSERT INTO conversation_signal_bell VALUES (2, 'JRQFOP45FANLW7IT7RM7WCN5G6', X'0a1608021209666f72676f7474656e1950e3f1f43eb84ed90a1608031209666f72676f7474656e1950e3f1f43eb84ed9');
INSERT INTO conversation_signal_bell VALUES (3, 'JRQFOP45FANLW7IT7RM7WCN5G6', X'0a1608071209666f72676f7474656e1950e3f1f43eb84ed9');
INSERT INTO conversation_signal_bell VALUES (4, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a2d080812206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e62271976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (5, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a240802121766696e6973686564207bec84b8ec85987d2f24612e62271976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (6, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a240803121766696e6973686564207bec84b8ec85987d2f24612e62271976e765bca29f73ef0a240802121766696e6973686564207bec84b8ec85987d2f24612e62271976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (7, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a240803121766696e6973686564207bec84b8ec85987d2f24612e62271976e765bca29f73ef0a240802121766696e6973686564207bec84b8ec85987d2f24612e62271976e765bca29f73ef0a240807121766696e6973686564207bec84b8ec85987d2f24612e62271976e765bca29f73ef0a1f080812126167656e74206f662073757370656e6465641976e765bca29f73ef0a160803120973757370656e6465641976e765bca29f73ef0a160802120973757370656e6465641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (8, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a160807120973757370656e6465641976e765bca29f73ef0a1f080812126167656e74206f66206162616e646f6e65641976e765bca29f73ef0a16080212096162616e646f6e65641976e765bca29f73ef0a1d080812106167656e74206f662073746f707065641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (9, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a140802120773746f707065641976e765bca29f73ef0a140803120773746f707065641976e765bca29f73ef0a140807120773746f707065641976e765bca29f73ef0a1d080812106167656e74206f662073746f707065641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (10, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a1d080812106167656e74206f662073746f707065641976e765bca29f73ef0a1e080812116167656e74206f6620696d706f727465641976e765bca29f73ef0a1508061208696d706f727465641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (11, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a1508011208696d706f727465641976e765bca29f73ef0a1508071208696d706f727465641976e765bca29f73ef0a1e080812116167656e74206f6620696d706f727465641976e765bca29f73ef0a1c0808120f6167656e74206f66207175657565641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (12, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a1c0808120f6167656e74206f66207175657565641976e765bca29f73ef0a210808121461636d651f6167656e74206f66207175657565641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (13, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a210808121461636d651f6167656e74206f66207175657565641976e765bca29f73ef0a140807120764656c657465641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (14, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a140807120764656c657465641976e765bca29f73ef0a1d080812106167656e74206f662064656c657465641976e765bca29f73ef');
INSERT INTO conversation_signal_bell VALUES (15, 'MN26C4ZAC5GB6P4GCPUWIYBYTF', X'0a140806120764656c657465641976e765bca29f73ef');
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
, first_seq INTEGER NOT NULL DEFAULT 0, yield_asked INTEGER NOT NULL DEFAULT 0) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 38355355770515, X'1a126167656e74206f66206162616e646f6e65642a5e0a1374312d756f7a327a726b797033736463777078100118012093ade4dad8fc9803422c6465616420776f726b65722361313938626333666466613532653637663635363532306230343163373732394a0c08a495d7d90610b88ccbfb0240014893ade4dad8fc9803', 1798687396785320, 0, 0);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 3324268458949932, X'1a0f6167656e74206f6620717565756564200440046a0b08a595d7d90610d89884029a010c0a020405120202041a020102', 1798687397004712, 4, 0);
INSERT INTO idempotency_head VALUES ('deleted', 2462479037524365, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL, 0, 0);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 1515606823130723, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248a7d1e1dad8fc9803521374322d70757a6f78686e646465746b76786961', NULL, 0, 0);
INSERT INTO idempotency_head VALUES ('forgotten', 2421144589058262, X'1a126167656e74206f6620666f72676f7474656e400148f0f2ccdad8fc9803521374312d726d727962757436716b726a356b6e65', NULL, 0, 0);
INSERT INTO idempotency_head VALUES ('imported', 477457277125484, X'08011a116167656e74206f6620696d706f72746564200240056a0c08a495d7d90610809cd4c70378038001019a010412020406', 1798687396939289, 4, 0);
INSERT INTO idempotency_head VALUES ('queued', 3969479145546438, X'1a0f6167656e74206f6620717565756564200440046a0c08a495d7d90610b8f984cc039a010c0a020405120202041a020102', 1798687396965461, 4, 0);
INSERT INTO idempotency_head VALUES ('stopped', 2242821652425836, X'1a106167656e74206f662073746f707065642002400448d8c7e8dad8fc9803521374312d6c6464696776716e6868766a7269676360026a0c08a495d7d9061098f6d89f039a010412020305', 1798687396812070, 3, 0);
INSERT INTO idempotency_head VALUES ('suspended', 1594768928365688, X'1a126167656e74206f662073757370656e646564400148f0f6e2dad8fc9803521374312d6d6670646b767161717365656a703732', NULL, 0, 0);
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
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 91, 4952287396731349, X'0a620a1374312d6b346a686c347070797a78336a72346610032001420c08a495d7d90610f8cee6ba024a0c08a495d7d90610a8f3ddd302520c08a495d7d906108880dedc02580260017a090a047465616d1201617a0e0a0424612e621206ec84b8ec8598100118012099a0dfdad8fc980330013801', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, '7RLHXJBWXWSM53KDHSVYNPJWPD', 4, 79, 4952287396751527, X'0a620a1374322d70757a6f78686e646465746b7678696110042001420c08a495d7d906109080d9e2024a0c08a495d7d906109080d9e202520c08a495d7d90610d8c8ade602580260017a0e0a0424612e621206ec84b8ec85987a090a047465616d1201611002180120aa95e1dad8fc980330013801', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('suspended', 1, 'XR7OSCIPBGCYVSDZGYF25BPL2Q', 6, 24, 4952287396772720, X'0a470a1374312d6d6670646b767161717365656a70373210062001420c08a495d7d90610b0c3b5ea024a0c08a495d7d90610e8c1deed02520c08a495d7d90610808bbbf002580260011001180120a1cae2dad8fc980330013801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('abandoned', 1, 'AI4CEGA2NB5XEZW67RTP6D7DPK', 2, 9, NULL, X'0a390a1374312d756f7a327a726b79703373646377707810022001420c08a495d7d90610e8bc9bf6024a0c08a495d7d90610b88ccbfb0258026002100118012093ade4dad8fc98033801', CAST('try twice' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 1, '4PNQEIF4NOL7PRQEPMM63OHBZL', 6, 24, 4952287396830002, X'0a470a1374312d6c6464696776716e6868766a7269676310062001420c08a495d7d90610c8fcfe82034a0c08a495d7d90610b8a0ca8703520c08a495d7d90610d0a6e38b03580260011001180120d3f1e5dad8fc980330013801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 2, 'VNII7E2WOUGHCN35Q4LF35MZVK', 7, 101, 4952287396864984, X'0a470a1374322d6d687668687a3335667173636a336a6a10072001420c08a495d7d90610d8cc848f034a0c08a495d7d90610f8e2f89303520c08a495d7d90610c0b7ba9c035802600110021802209bbce7dad8fc98033801', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 3, 'eu', 1, 16, NULL, X'0a370a1374332d6f7737376c6d686262656e68666376671001420c08a495d7d9061098f6d89f03580260017a0c0a06726567696f6e1202657510033801', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 4, 'us', 1, 16, NULL, X'0a370a1374342d636a737370367579686b666b737062691001420c08a495d7d9061088b1c9a303580260017a0c0a06726567696f6e1202757310043801', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 2, '4PNQEIF4NOL7PRQEPMM63OHBZL', 6, 24, 4952287396830002, X'0a470a1374312d6c6464696776716e6868766a7269676310062001420c08a495d7d90610c8fcfe82034a0c08a495d7d90610b8a0ca8703520c08a495d7d90610d0a6e38b035802600110023801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 3, 'VNII7E2WOUGHCN35Q4LF35MZVK', 7, 101, 4952287396864984, X'0a470a1374322d6d687668687a3335667173636a336a6a10072001420c08a495d7d90610d8cc848f034a0c08a495d7d90610f8e2f89303520c08a495d7d90610c0b7ba9c035802600110033801', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 4, 'eu', 1, 16, NULL, X'0a370a1374332d6f7737376c6d686262656e68666376671001420c08a495d7d9061098f6d89f03580260017a0c0a06726567696f6e1202657510043801', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 5, 'us', 1, 16, NULL, X'0a370a1374342d636a737370367579686b666b737062691001420c08a495d7d9061088b1c9a303580260017a0c0a06726567696f6e1202757310053801', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 1, 'L2VMKLJR3GXKDLIAYDOXNNL746', 1, 25, NULL, X'0a340a1374312d327075656665786437757134637a66681001420c08a495d7d90610b8f984cc03580360017a090a047465616d12016110013801', CAST('default: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 2, 'HZA4NW62E6QE57AOKWIADQBU7V', 1, 26, NULL, X'0a340a1374322d67636b6e3436677171636e62376f70351001420c08a495d7d9061080fdefcf03580260017a090a047465616d12016110023801', CAST('default: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 3, 'JEQKJGLZO4UT5VUL37ZUBEUJL5', 1, 26, NULL, X'0a340a1374332d70346c6f726b6763693276717a7671761001420c08a495d7d90610b0d79ad203580260017a090a047465616d12016110033801', CAST('default: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 4, '32N3H6KAGRAJY7PRABCFXOONUF', 1, 23, NULL, X'0a340a1374342d66796c776477336d6f74686e733635761001420c08a495d7d90610d8bab2d503580160017a090a047465616d12016110043801', CAST('default: now' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, 'JVPL2UYJP4Z3V762YXQAKWJNUN', 1, 22, NULL, X'0a330a1374312d797561796575663565336c7837786a651001420b08a595d7d90610d8988402580360017a090a047465616d12016110013801', CAST('acme: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, 'VWGQMKBT3NB476CCAXOP5AN2SV', 1, 23, NULL, X'0a330a1374322d326f6e73656472626e686271666679641001420b08a595d7d90610b8d0de04580260017a090a047465616d12016110023801', CAST('acme: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, 'ETT2B5TZTQQOH52ONEIUTPIDLW', 1, 23, NULL, X'0a330a1374332d3434776d6a706f787a32637477347a641001420b08a595d7d90610a0cfd209580260017a090a047465616d12016110033801', CAST('acme: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, 'U4E7UFCTFM5KNAAGZUVI3UH7SZ', 1, 20, NULL, X'0a330a1374342d7265656b6774356f767770656867677a1001420b08a595d7d90610a8c5830d580160017a090a047465616d12016110043801', CAST('acme: now' AS BLOB), CAST('' AS BLOB));
CREATE UNIQUE INDEX idempotency_entry_seq_idx ON idempotency_entry (conversation_id, seq);
CREATE UNIQUE INDEX idempotency_entry_key_idx ON idempotency_entry (conversation_id, key);
CREATE INDEX idempotency_entry_state_idx ON idempotency_entry (conversation_id, state, seq);
CREATE INDEX idempotency_entry_expires_at_idx ON idempotency_entry (expires_at) WHERE expires_at IS NOT NULL;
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
) STRICT;
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798687396990000, 3586062180491902, 'PENDING', NULL, NULL, '', 'default', '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798687396996000, 1954719390369746, 'COMPLETED', 1798687396996000, NULL, '', '', '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798687396999000, 621620650360797, 'RUNNING', NULL, 1798687396999000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798687397032000, 1494583032671724, 'PENDING', NULL, NULL, '', 'acme', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798687397035000, 2392558322140786, 'COMPLETED', 1798687397035000, NULL, '', '', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798687397040000, 4433376440044688, 'RUNNING', NULL, 1798687397040000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
COMMIT;
