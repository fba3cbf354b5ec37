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
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#80e858da2f3c85f2d779781681e16355', 1, 1798232863457783);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798233153659373);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798233152870810);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798233151927365);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798233153308682);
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
INSERT INTO session_record VALUES ('forgotten', '', 3, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798232851994761, '{"stamp":1,"version":1,"holderId":"worker#d9e5a7036bfa1661e05ff58d775815e2","createdAt":"2026-12-25T21:07:31.884035Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-su43tekzz7ruognf","state":6,"fence":1,"committedAt":"2026-12-25T21:07:31.994761Z"}}', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 8, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798232853225128, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#a2ff433d13f4a47f2fde224b1b70f59c","createdAt":"2026-12-25T21:07:32.587854Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-exml7fjoureb5gf2","state":4,"fence":1,"committedAt":"2026-12-25T21:07:33.225128Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}');
INSERT INTO session_record VALUES ('suspended', '', 3, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798232853375587, '{"stamp":1,"version":1,"holderId":"worker#e116aa5b34ce6155401dfcbc79a63e04","createdAt":"2026-12-25T21:07:33.292492Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-pb36an3xdtq37qit","state":6,"fence":1,"committedAt":"2026-12-25T21:07:33.375587Z"}}', '');
INSERT INTO session_record VALUES ('abandoned', '', 3, 0, 'agent of abandoned', 0, '', '', 1798232853495386, '{"stamp":1,"version":1,"holderId":"dead worker#80e858da2f3c85f2d779781681e16355","createdAt":"2026-12-25T21:07:33.430108Z","messageCount":1,"transcriptBytes":12}', '');
INSERT INTO session_record VALUES ('queued', '', 1, 0, 'agent of queued', 0, '', '', 1798232853500648, '{"createdAt":"2026-12-25T21:07:33.500648Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 1, 0, 'agent of queued', 0, '', '', 1798232853554969, '{"createdAt":"2026-12-25T21:07:33.554969Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('deleted', '', 7, 1, '', 0, '', '', 1798232853703098, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '');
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
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-su43tekzz7ruognf', 1798232851994761, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798232852933722, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798232852960435, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-362k57b2bd4jko65', 1798232853112293, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-pb36an3xdtq37qit', 1798232853375587, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-zotgy5yqyqufoufn', 1798232853495386, CAST('"checkpoint"' AS BLOB));
CREATE TABLE conversation_inbox (
  conversation_id TEXT NOT NULL,
  turn_id         TEXT NOT NULL,
  priority        INTEGER NOT NULL,
  seq             INTEGER NOT NULL,
  PRIMARY KEY (conversation_id, turn_id)
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_inbox VALUES ('abandoned', 't1-zotgy5yqyqufoufn', 1, 1);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't4-5akxl25fnqhonnwq', 0, 4);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't2-3fdq64qkw5jpqlvs', 1, 2);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't3-fummptfu2sjcu7yj', 1, 3);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't1-3aoufbzhcb3c5uwz', 2, 1);
INSERT INTO conversation_inbox VALUES ('queued', 't4-4zdhomvkkkm5kzpl', 0, 4);
INSERT INTO conversation_inbox VALUES ('queued', 't2-5pgta535pe3z2udf', 1, 2);
INSERT INTO conversation_inbox VALUES ('queued', 't3-elxbyfmbrujnpq6o', 1, 3);
INSERT INTO conversation_inbox VALUES ('queued', 't1-qqpbb2rrg3gnzw2a', 2, 1);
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
INSERT INTO conversation_mailbox VALUES ('abandoned', 1900286078674619, 0, 'agent of abandoned', 1, 0, 0, NULL, 1798232853449664, NULL);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 3200757912756734, 0, 'acme'||char(31)||'agent of queued', 4, 0, 0, NULL, 1798232853560050, NULL);
INSERT INTO conversation_mailbox VALUES ('deleted', 2407138947967118, 1, '', 0, 3, 1, 1798232853674732, NULL, 1798232913698605);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 3282132764272389, 0, 'agent of finished {세션}/$a.b''', 0, 1, 1, 1798232853282270, NULL, 1798232913282270);
INSERT INTO conversation_mailbox VALUES ('forgotten', 4290479785961122, 0, 'agent of forgotten', 0, 1, 1, 1798232852048770, NULL, 1798232912048770);
INSERT INTO conversation_mailbox VALUES ('queued', 2167647796703214, 0, 'agent of queued', 4, 0, 0, NULL, 1798232853505756, NULL);
INSERT INTO conversation_mailbox VALUES ('suspended', 3475102775198335, 0, 'agent of suspended', 0, 1, 1, 1798232853417410, NULL, 1798232913417410);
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
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-362k57b2bd4jko65', 1, 0, 256, 0, 1798232853059159, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 2, 0, 'EVENT', 't1-362k57b2bd4jko65', 1, 256, 264, 0, 1798232853083304, CAST('thinking' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENT', 't1-362k57b2bd4jko65', 1, 520, 287, 0, 1798232853083304, CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-362k57b2bd4jko65', 1, 807, 383, 1, 1798232853163094, X'0a1374312d3336326b353762326264346a6b6f3635100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c0894b6bbd90610e8fdf688034a0b0895b6bbd90610a0c8da15520b0895b6bbd90610e8f69e3d580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-exml7fjoureb5gf2', 1, 1190, 256, 0, 1798232853254819, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-exml7fjoureb5gf2', 1, 1446, 397, 1, 1798232853254819, X'0a1374322d65786d6c37666a6f757265623567663210042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b0895b6bbd90610f8f1a1614a0b0895b6bbd90610f8f1a161520b0895b6bbd9061080b7e571580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-pb36an3xdtq37qit', 1, 0, 256, 0, 1798232853364100, NULL);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-pb36an3xdtq37qit', 1, 256, 346, 1, 1798232853390793, X'0a1374312d70623336616e33786474713337716974100620012a066d617920493f420c0895b6bbd90610a0be968e014a0c0895b6bbd9061088fa84aa01520c0895b6bbd906109092e9b401580260016a0973757370656e646564');
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-zotgy5yqyqufoufn', 1, 0, 256, 0, 1798232853478345, NULL);
INSERT INTO conversation_signal VALUES ('abandoned', 2, 0, 'EVENT', 't1-zotgy5yqyqufoufn', 1, 256, 265, 0, 1798232853486467, CAST('first try' AS BLOB));
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798232853705176, NULL);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 2, NULL, '{"epoch":"14349639906349213305","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":521},"lastEventAt":"2026-12-25T21:07:33.486467Z","run":{"number":1798232853474722,"open":true,"turnId":"t1-zotgy5yqyqufoufn","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('deleted', 1, 1798232853705176, '{"epoch":"1839727863039842567","first":{"seq":1,"offset":0},"end":{"seq":2,"offset":256},"erasedBelow":1,"evictSeq":1,"lastEventAt":"2026-12-25T21:07:33.705176Z"}');
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 4, 1798232853163094, '{"epoch":"17137750121051164473","first":{"seq":1,"offset":0},"end":{"seq":7,"offset":1843},"lastEnding":1798232853238640,"lastEventAt":"2026-12-25T21:07:33.254819Z","run":{"number":1798232853203979,"turnId":"t2-exml7fjoureb5gf2","startSeq":5}}');
INSERT INTO conversation_signal_head VALUES ('forgotten', 3, NULL, '{"epoch":"17703785718113745017","first":{"seq":3,"offset":601},"end":{"seq":3,"offset":601},"lastEnding":1798232852006843,"lastEventAt":"2026-12-25T21:07:32.019776Z","run":{"number":1798232851965088,"turnId":"t1-su43tekzz7ruognf","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('suspended', 2, 1798232853390793, '{"epoch":"15033651793899518599","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":602},"lastEnding":1798232853379210,"lastEventAt":"2026-12-25T21:07:33.390793Z","run":{"number":1798232853356597,"turnId":"t1-pb36an3xdtq37qit","startSeq":1}}');
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 2, X'1a126167656e74206f66206162616e646f6e65642a220a1374312d7a6f746779357971797175666f75666e1001180120a2dbd1b3bbef9803400148a2dbd1b3bbef9803', 1798232853437399);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c0895b6bbd906108097f28902', 1798232853557880);
INSERT INTO idempotency_head VALUES ('deleted', 4, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 7, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248f0a6c3b3bbef9803521374322d65786d6c37666a6f7572656235676632', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', 4, X'1a126167656e74206f6620666f72676f7474656e400148bb8ff8b2bbef9803521374312d7375343374656b7a7a3772756f676e66', NULL);
INSERT INTO idempotency_head VALUES ('queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c0895b6bbd9061088c1c2ef01', 1798232853502586);
INSERT INTO idempotency_head VALUES ('suspended', 4, X'1a126167656e74206f662073757370656e6465644001488af1cbb3bbef9803521374312d70623336616e33786474713337716974', NULL);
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
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 64, 4951832853128433, X'0a5e0a1374312d3336326b353762326264346a6b6f363510032001420c0894b6bbd90610e8fdf688034a0b0895b6bbd90610a0c8da15520b0895b6bbd90610e8f69e3d580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227100118012094c2b7b3bbef98033001', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'HNLDRI4YZ4JAYKM7DP6PLOEQNR', 4, 52, 4951832853238640, X'0a5d0a1374322d65786d6c37666a6f757265623567663210042001420b0895b6bbd90610f8f1a1614a0b0895b6bbd90610f8f1a161520b0895b6bbd9061080b7e571580260016a1766696e6973686564207bec84b8ec85987d2f24612e622710021801208b98c1b3bbef98033001', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('suspended', 1, 'ZY2HCX4VNU45OVSV3TWJD2L7VN', 6, 24, 4951832853379210, X'0a520a1374312d70623336616e3378647471333771697410062001420c0895b6bbd90610a0be968e014a0c0895b6bbd9061088fa84aa01520c0895b6bbd906109092e9b401580260016a0973757370656e6465641001180120b5c0cab3bbef98033001', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('abandoned', 1, 'DKWQXDICAIWELWIJWF6CI5T7LC', 2, 9, NULL, X'0a440a1374312d7a6f746779357971797175666f75666e10022001420c0895b6bbd9061080e4b3d0014a0c0895b6bbd90610d0ddaee201580260026a096162616e646f6e65641001180120a2dbd1b3bbef9803', CAST('try twice' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 1, 'Z3KIXU4BWO7KEXPOYUJMVVF5YG', 1, 14, NULL, X'0a290a1374312d71717062623272726733676e7a7732611001420c0895b6bbd9061088c1c2ef01580360011001', CAST('default: later' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('queued', 2, 'OYAROC7WPUPKE3Y46DAQ334INR', 1, 15, NULL, X'0a290a1374322d35706774613533357065337a327564661001420c0895b6bbd90610f08fccf201580260011002', CAST('default: next 1' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('queued', 3, 'LYCRY5ATSYZLSUJD7F36UHK4FV', 1, 15, NULL, X'0a290a1374332d656c786279666d6272756a6e7071366f1001420c0895b6bbd90610f8fe9ff901580260011003', CAST('default: next 2' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('queued', 4, '2SYZ52TYAOHPOPSHLMTYHD6JRP', 1, 12, NULL, X'0a290a1374342d347a64686f6d766b6b6b6d356b7a706c1001420c0895b6bbd90610b8ecaefd01580160011004', CAST('default: now' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, 'ZKDX5XDHJS53UPZG53ZDU3WFMV', 1, 11, NULL, X'0a290a1374312d33616f7566627a68636233633575777a1001420c0895b6bbd906108097f28902580360011001', CAST('acme: later' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, '5XXQVLQ7D4KOOXUSGHLYZQICN6', 1, 12, NULL, X'0a290a1374322d336664713634716b77356a70716c76731001420c0895b6bbd9061098a9878e02580260011002', CAST('acme: next 1' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, 'E6FWIC76YWUEXMPHCZQHURMO72', 1, 12, NULL, X'0a290a1374332d66756d6d7074667532736a637537796a1001420c0895b6bbd90610f084c39202580260011003', CAST('acme: next 2' AS BLOB), NULL);
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, 'QP2L63QQUT626A2IG5Y25RDA2S', 1, 9, NULL, X'0a290a1374342d35616b786c3235666e71686f6e6e77711001420c0895b6bbd9061090eebc9a02580160011004', CAST('acme: now' AS BLOB), NULL);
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
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798232853538000, 2754649861002004, 'PENDING', NULL, NULL, '', 'default', '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798232853543000, 3588054266534294, 'COMPLETED', 1798232853543000, NULL, '', '', '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798232853551000, 539507717158300, 'RUNNING', NULL, 1798232853551000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798232853600000, 2826925109701322, 'PENDING', NULL, NULL, '', 'acme', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798232853606000, 271272408836032, 'COMPLETED', 1798232853606000, NULL, '', '', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798232853611000, 172086995113410, 'RUNNING', NULL, 1798232853611000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
COMMIT;
