BEGIN;
CREATE TABLE sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
INSERT INTO sessiond_schema VALUES ('lease', 1, 1);
INSERT INTO sessiond_schema VALUES ('records', 1, 1);
INSERT INTO sessiond_schema VALUES ('inbox', 1, 1);
INSERT INTO sessiond_schema VALUES ('signal', 1, 1);
INSERT INTO sessiond_schema VALUES ('idempotency', 1, 1);
INSERT INTO sessiond_schema VALUES ('tasks', 1, 1);
CREATE TABLE conversation_lock (
  conversation_id  TEXT PRIMARY KEY,
  holder_id        TEXT,
  fencing_token    INTEGER NOT NULL,
  lease_expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#67ed824aa7d52ea0575e0e03e66a829a', 1, 1798235951873767);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798236241976899);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798236241772797);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798236241556903);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798236241845767);
CREATE INDEX conversation_lock_holder_idx ON conversation_lock (holder_id) WHERE holder_id IS NOT NULL;
CREATE INDEX conversation_lock_lease_expires_at_idx ON conversation_lock (lease_expires_at) WHERE holder_id IS NOT NULL;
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
INSERT INTO session_record VALUES ('forgotten', '', 3, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798235941566205, '{"stamp":1,"version":1,"holderId":"worker#3a511ebbc632886b417272d87c4dff35","createdAt":"2026-12-25T21:59:01.550453Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-37h3n26sxkh5roik","state":6,"fence":1,"committedAt":"2026-12-25T21:59:01.566205Z"}}', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 8, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798235941827124, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#6c9c2516600c84605bfc3bc6099e68ff","createdAt":"2026-12-25T21:59:01.764991Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-6uqic4ds2a26olyu","state":4,"fence":1,"committedAt":"2026-12-25T21:59:01.827124Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}');
INSERT INTO session_record VALUES ('suspended', '', 3, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798235941855802, '{"stamp":1,"version":1,"holderId":"worker#27811b8d0cd4411400b64793d8e63ac6","createdAt":"2026-12-25T21:59:01.83978Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-f2mnl4dhjiarclkz","state":6,"fence":1,"committedAt":"2026-12-25T21:59:01.855802Z"}}', '');
INSERT INTO session_record VALUES ('abandoned', '', 3, 0, 'agent of abandoned', 0, '', '', 1798235941892433, '{"stamp":1,"version":1,"holderId":"dead worker#67ed824aa7d52ea0575e0e03e66a829a","createdAt":"2026-12-25T21:59:01.867643Z","messageCount":1,"transcriptBytes":12}', '');
INSERT INTO session_record VALUES ('queued', '', 1, 0, 'agent of queued', 0, '', '', 1798235941895942, '{"createdAt":"2026-12-25T21:59:01.895942Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 1, 0, 'agent of queued', 0, '', '', 1798235941924589, '{"createdAt":"2026-12-25T21:59:01.924589Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('deleted', '', 7, 1, '', 0, '', '', 1798235942004949, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '');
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
CREATE TABLE session_message (
  session_id  TEXT NOT NULL,
  seq         INTEGER NOT NULL,
  byte_offset INTEGER NOT NULL,
  turn_id     TEXT NOT NULL,
  created_at  INTEGER NOT NULL,
  body        BLOB NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT;
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-37h3n26sxkh5roik', 1798235941566205, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798235941778124, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798235941782124, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-tvynlpdtzqkdwkhm', 1798235941812124, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-f2mnl4dhjiarclkz', 1798235941855802, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-h5rhveg5wfkf63hi', 1798235941892433, CAST('"checkpoint"' AS BLOB));
CREATE TABLE conversation_inbox (
  conversation_id TEXT NOT NULL,
  turn_id         TEXT NOT NULL,
  priority        INTEGER NOT NULL,
  seq             INTEGER NOT NULL,
  PRIMARY KEY (conversation_id, turn_id)
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_inbox VALUES ('abandoned', 't1-h5rhveg5wfkf63hi', 1, 1);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't4-d5cuji3rdxuvxt7c', 0, 4);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't2-ncfezavb7vujqzem', 1, 2);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't3-rksmy4fl7slef4r4', 1, 3);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't1-j4yrxoaxw34vyvge', 2, 1);
INSERT INTO conversation_inbox VALUES ('queued', 't4-azvdm42jseur7n5d', 0, 4);
INSERT INTO conversation_inbox VALUES ('queued', 't2-kouaueuvgcrj32bl', 1, 2);
INSERT INTO conversation_inbox VALUES ('queued', 't3-3vmz6o7j33c26gvs', 1, 3);
INSERT INTO conversation_inbox VALUES ('queued', 't1-b3gjekirp4ht5cgk', 2, 1);
CREATE INDEX conversation_inbox_order_idx ON conversation_inbox (conversation_id, priority, seq);
CREATE TABLE conversation_mailbox (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  generation      INTEGER NOT NULL,
  agent_key       TEXT NOT NULL,
  item_count      INTEGER NOT NULL,
  fence           INTEGER NOT NULL,
  released        INTEGER NOT NULL,
  hidden_until    INTEGER,
  ready_at        INTEGER,
  expires_at      INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_mailbox VALUES ('abandoned', 1143799977251605, 0, 'agent of abandoned', 1, 0, 0, NULL, 1798235941870603, NULL);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 2033692417266274, 0, 'acme'||char(31)||'agent of queued', 4, 0, 0, NULL, 1798235941927466, NULL);
INSERT INTO conversation_mailbox VALUES ('deleted', 3955540755908715, 1, '', 0, 3, 1, 1798235941985441, NULL, 1798236002002466);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 2357853285038744, 0, 'agent of finished {세션}/$a.b''', 0, 1, 1, 1798235941836729, NULL, 1798236001836729);
INSERT INTO conversation_mailbox VALUES ('forgotten', 1593181812908926, 0, 'agent of forgotten', 0, 1, 1, 1798235941575713, NULL, 1798236001575713);
INSERT INTO conversation_mailbox VALUES ('queued', 3805613296539304, 0, 'agent of queued', 4, 0, 0, NULL, 1798235941898321, NULL);
INSERT INTO conversation_mailbox VALUES ('suspended', 4272538760813293, 0, 'agent of suspended', 0, 1, 1, 1798235941865632, NULL, 1798236001865632);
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
) STRICT;
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-tvynlpdtzqkdwkhm', 1, 0, 256, 0, 1798235941807069, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 2, 0, 'EVENT', 't1-tvynlpdtzqkdwkhm', 1, 256, 264, 0, 1798235941809069, CAST('thinking' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENT', 't1-tvynlpdtzqkdwkhm', 1, 520, 287, 0, 1798235941809069, CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-tvynlpdtzqkdwkhm', 1, 807, 385, 1, 1798235941815069, X'0a1374312d7476796e6c7064747a716b64776b686d100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08a5cebbd90610d0c28aee024a0c08a5cebbd9061090d7e8fd02520c08a5cebbd90610d091828403580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-6uqic4ds2a26olyu', 1, 1192, 256, 0, 1798235941830069, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-6uqic4ds2a26olyu', 1, 1448, 400, 1, 1798235941830069, X'0a1374322d3675716963346473326132366f6c797510042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08a5cebbd90610f0b0f388034a0c08a5cebbd90610f0b0f38803520c08a5cebbd90610b0c7a48b03580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-f2mnl4dhjiarclkz', 1, 0, 256, 0, 1798235941853190, NULL);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-f2mnl4dhjiarclkz', 1, 256, 346, 1, 1798235941859190, X'0a1374312d66326d6e6c3464686a696172636c6b7a100620012a066d617920493f420c08a5cebbd90610f0978d91034a0c08a5cebbd90610f0c4ef9503520c08a5cebbd90610f0dfdd9803580260016a0973757370656e646564');
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-h5rhveg5wfkf63hi', 1, 0, 256, 0, 1798235941886097, NULL);
INSERT INTO conversation_signal VALUES ('abandoned', 2, 0, 'EVENT', 't1-h5rhveg5wfkf63hi', 1, 256, 265, 0, 1798235941891097, CAST('first try' AS BLOB));
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798235942006965, NULL);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 2, NULL, '{"epoch":"218017578067071070","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":521},"lastEventAt":"2026-12-25T21:59:01.891097Z","run":{"number":1798235941883023,"open":true,"turnId":"t1-h5rhveg5wfkf63hi","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('deleted', 1, 1798235942006965, '{"epoch":"18264820407951636055","first":{"seq":1,"offset":0},"end":{"seq":2,"offset":256},"erasedBelow":1,"evictSeq":1,"lastEventAt":"2026-12-25T21:59:02.006965Z"}');
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 4, 1798235941815069, '{"epoch":"12544490237417916568","first":{"seq":1,"offset":0},"end":{"seq":7,"offset":1848},"lastEnding":1798235941828974,"lastEventAt":"2026-12-25T21:59:01.830069Z","run":{"number":1798235941823974,"turnId":"t2-6uqic4ds2a26olyu","startSeq":5}}');
INSERT INTO conversation_signal_head VALUES ('forgotten', 3, NULL, '{"epoch":"10271473831414235187","first":{"seq":3,"offset":602},"end":{"seq":3,"offset":602},"lastEnding":1798235941568726,"lastEventAt":"2026-12-25T21:59:01.569462Z","run":{"number":1798235941562726,"turnId":"t1-37h3n26sxkh5roik","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('suspended', 2, 1798235941859190, '{"epoch":"10614688818501328770","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":602},"lastEnding":1798235941857174,"lastEventAt":"2026-12-25T21:59:01.85919Z","run":{"number":1798235941851174,"turnId":"t1-f2mnl4dhjiarclkz","startSeq":1}}');
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 2, X'1a126167656e74206f66206162616e646f6e65642a220a1374312d683572687665673577666b663633686910011801208f99a7f4c6ef98034001488f99a7f4c6ef9803', 1798235941869396);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c08a5cebbd90610d8bcb2b903', 1798235941925928);
INSERT INTO idempotency_head VALUES ('deleted', 4, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 7, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248eef2a3f4c6ef9803521374322d3675716963346473326132366f6c7975', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', 4, X'1a126167656e74206f6620666f72676f7474656e400148d68194f4c6ef9803521374312d333768336e323673786b6835726f696b', NULL);
INSERT INTO idempotency_head VALUES ('queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c08a5cebbd90610d0dfedab03', 1798235941897518);
INSERT INTO idempotency_head VALUES ('suspended', 4, X'1a126167656e74206f662073757370656e64656440014896cfa5f4c6ef9803521374312d66326d6e6c3464686a696172636c6b7a', NULL);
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
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 64, 4951835941813730, X'0a600a1374312d7476796e6c7064747a716b64776b686d10032001420c08a5cebbd90610d0c28aee024a0c08a5cebbd9061090d7e8fd02520c08a5cebbd90610d091828403580260016a1766696e6973686564207bec84b8ec85987d2f24612e622710011801209a96a2f4c6ef98033001', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'YGEJTT3JGBWZZZMLUMM7INO6YP', 4, 52, 4951835941828974, X'0a600a1374322d3675716963346473326132366f6c797510042001420c08a5cebbd90610f0b0f388034a0c08a5cebbd90610f0b0f38803520c08a5cebbd90610b0c7a48b03580260016a1766696e6973686564207bec84b8ec85987d2f24612e62271002180120e6cba3f4c6ef98033001', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('suspended', 1, 'AVRX6MBR3TR2WFP24TIDYNRXI4', 6, 24, 4951835941857174, X'0a520a1374312d66326d6e6c3464686a696172636c6b7a10062001420c08a5cebbd90610f0978d91034a0c08a5cebbd90610f0c4ef9503520c08a5cebbd90610f0dfdd9803580260016a0973757370656e6465641001180120a6a0a5f4c6ef98033001', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('abandoned', 1, 'UUCVHBMLH5N4O5WWW5J5MZ45HI', 2, 9, NULL, X'0a440a1374312d683572687665673577666b663633686910022001420c08a5cebbd9061098fab09e034a0c08a5cebbd9061098b987a503580260026a096162616e646f6e656410011801208f99a7f4c6ef9803', CAST('try twice' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 1, 'V5XKQYAXSXQLR3A3LDPZHCBHQ6', 1, 14, NULL, X'0a290a1374312d6233676a656b6972703468743563676b1001420c08a5cebbd90610d0dfedab03580360011001', CAST('default: later' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('queued', 2, 'NZNWPNMMTFWBGON5KAMNEDAIMZ', 1, 15, NULL, X'0a290a1374322d6b6f7561756575766763726a3332626c1001420c08a5cebbd90610d8d4cead03580260011002', CAST('default: next 1' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('queued', 3, 'WQEQV4UVNDJT7JWEBIDHWJSYGY', 1, 15, NULL, X'0a290a1374332d33766d7a366f376a33336332366776731001420c08a5cebbd90610e0b7b2b003580260011003', CAST('default: next 2' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('queued', 4, '2RHNWTFDLZ4DXMQ4QGT7AG3F32', 1, 12, NULL, X'0a290a1374342d617a76646d34326a73657572376e35641001420c08a5cebbd9061090d7c6b203580160011004', CAST('default: now' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, 'LLNCS6WFWFCKKNJRSPRJC6GXFB', 1, 11, NULL, X'0a290a1374312d6a347972786f617877333476797667651001420c08a5cebbd90610d8bcb2b903580360011001', CAST('acme: later' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, '5VEEOYNNYNABMT6S5VY4PGEBM6', 1, 12, NULL, X'0a290a1374322d6e6366657a6176623776756a717a656d1001420c08a5cebbd90610a8f2c9bb03580260011002', CAST('acme: next 1' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, 'D647TYPVCNTEJQLJ4VUHQGF7UF', 1, 12, NULL, X'0a290a1374332d726b736d7934666c37736c65663472341001420c08a5cebbd9061098dfd9bd03580260011003', CAST('acme: next 2' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, 'PSWKZNTBOXXN6HMHCQCT2NF5K6', 1, 9, NULL, X'0a290a1374342d643563756a69337264787576787437631001420c08a5cebbd90610b0a38bc103580160011004', CAST('acme: now' AS BLOB), NULL);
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
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798235941915000, 3076052413452828, 'PENDING', NULL, NULL, '', 'default', '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798235941918000, 1757095786006179, 'COMPLETED', 1798235941918000, NULL, '', '', '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798235941920000, 1356109424408232, 'RUNNING', NULL, 1798235941920000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798235941947000, 3809254429192260, 'PENDING', NULL, NULL, '', 'acme', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798235941951000, 3431622095545137, 'COMPLETED', 1798235941951000, NULL, '', '', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798235941954000, 2291356162778574, 'RUNNING', NULL, 1798235941954000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
COMMIT;
