BEGIN;
CREATE TABLE sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
INSERT INTO sessiond_schema VALUES ('lease', 1, 1);
INSERT INTO sessiond_schema VALUES ('records', 2, 1);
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
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#c8edc902ac487f0a9b09829b3292f089', 1, 1798597869502601);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798598159862180);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798598159344567);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798598159094862);
INSERT INTO conversation_lock VALUES ('imported', NULL, 1, 1798597889738230);
INSERT INTO conversation_lock VALUES ('stopped', NULL, 2, 1798598159583110);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798598159454531);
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
INSERT INTO session_record VALUES ('forgotten', '', 3, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798597859126000, '{"stamp":1,"version":1,"holderId":"worker#690fbb5882a0fd2ffcaa2acc03e94bec","createdAt":"2026-12-30T02:30:59.075Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-ueoj5ptshu6s7zua","state":6,"fence":1,"committedAt":"2026-12-30T02:30:59.126Z"}}', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 8, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798597859426000, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#241d37b0e2bce9c5a44370de1d744ba8","createdAt":"2026-12-30T02:30:59.332Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-jnjwqtwaw6ct23gq","state":4,"fence":1,"committedAt":"2026-12-30T02:30:59.426Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}');
INSERT INTO session_record VALUES ('suspended', '', 3, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798597859474000, '{"stamp":1,"version":1,"holderId":"worker#859c857e8a89296eff4bacc4a68a3e5f","createdAt":"2026-12-30T02:30:59.447Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-tl5vhikdsbxaglwz","state":6,"fence":1,"committedAt":"2026-12-30T02:30:59.474Z"}}', '');
INSERT INTO session_record VALUES ('abandoned', '', 3, 0, 'agent of abandoned', 0, '', '', 1798597859524000, '{"stamp":1,"version":1,"holderId":"dead worker#c8edc902ac487f0a9b09829b3292f089","createdAt":"2026-12-30T02:30:59.491Z","messageCount":1,"transcriptBytes":12}', '');
INSERT INTO session_record VALUES ('stopped', '', 8, 0, 'agent of stopped', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798597859673000, '{"stamp":3,"version":1,"createdAt":"2026-12-30T02:30:59.53Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-gdsuyvkbe23ijrsz","state":6,"fence":1,"committedAt":"2026-12-30T02:30:59.55Z"},"lostTurn":{"id":"t2-au6ccsfv4qztejji","state":7,"fence":2,"endedAt":"2026-12-30T02:30:59.624548Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', '{"region":"us"}');
INSERT INTO session_record VALUES ('imported', '', 5, 0, 'agent of imported', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798597859673000, '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#4d0fa90885f11f60be666b9b79ebc090","createdAt":"2026-12-30T02:30:59.53Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-gdsuyvkbe23ijrsz","state":6,"fence":0,"committedAt":"2026-12-30T02:30:59.55Z"},"lostTurn":{"id":"t2-au6ccsfv4qztejji","state":7,"fence":0,"endedAt":"2026-12-30T02:30:59.624548Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '{"region":"us"}');
INSERT INTO session_record VALUES ('queued', '', 1, 0, 'agent of queued', 0, '', '', 1798597859767000, '{"createdAt":"2026-12-30T02:30:59.767Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 1, 0, 'agent of queued', 0, '', '', 1798597859804000, '{"createdAt":"2026-12-30T02:30:59.804Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('deleted', '', 7, 1, '', 0, '', '', 1798597859892074, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '');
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
CREATE TABLE session_message (
  session_id  TEXT NOT NULL,
  seq         INTEGER NOT NULL,
  byte_offset INTEGER NOT NULL,
  turn_id     TEXT NOT NULL,
  created_at  INTEGER NOT NULL,
  body        BLOB NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT;
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-ueoj5ptshu6s7zua', 1798597859126000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798597859356000, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798597859361000, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-zs3arazbf3prmu5c', 1798597859401000, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-tl5vhikdsbxaglwz', 1798597859474000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-ivcr4ghm7i7bg3qx', 1798597859524000, CAST('"checkpoint"' AS BLOB));
INSERT INTO session_message VALUES ('stopped', 1, 0, 't1-gdsuyvkbe23ijrsz', 1798597859550000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('imported', 1, 0, 't1-gdsuyvkbe23ijrsz', 1798597859550000, CAST('"may I?"' AS BLOB));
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
CREATE TABLE conversation_inbox (
  conversation_id TEXT NOT NULL,
  turn_id         TEXT NOT NULL,
  priority        INTEGER NOT NULL,
  seq             INTEGER NOT NULL,
  PRIMARY KEY (conversation_id, turn_id)
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_inbox VALUES ('abandoned', 't1-ivcr4ghm7i7bg3qx', 1, 1);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't4-mafo6gtuajnzcn2h', 0, 4);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't2-nnl6j2bvd3ogsspl', 1, 2);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't3-pduaof7yecvns62x', 1, 3);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't1-nwakp3o6rba5rqso', 2, 1);
INSERT INTO conversation_inbox VALUES ('imported', 't3-yzp467xkyfu27ypr', 1, 4);
INSERT INTO conversation_inbox VALUES ('imported', 't4-lywza6iwthk6prts', 1, 5);
INSERT INTO conversation_inbox VALUES ('queued', 't4-7s6w55h62h3lkw26', 0, 4);
INSERT INTO conversation_inbox VALUES ('queued', 't2-b5zm5jyvu2cwikvq', 1, 2);
INSERT INTO conversation_inbox VALUES ('queued', 't3-xzmyitrn3ul2hrfa', 1, 3);
INSERT INTO conversation_inbox VALUES ('queued', 't1-rhwwp4f3of75li35', 2, 1);
INSERT INTO conversation_inbox VALUES ('stopped', 't3-yzp467xkyfu27ypr', 1, 3);
INSERT INTO conversation_inbox VALUES ('stopped', 't4-lywza6iwthk6prts', 1, 4);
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
INSERT INTO conversation_mailbox VALUES ('abandoned', 96471818123168, 0, 'agent of abandoned', 1, 1, 0, 1798597869508094, 1798597869508094, NULL);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 231623006861164, 0, 'acme'||char(31)||'agent of queued', 4, 0, 0, NULL, 1798597859807841, NULL);
INSERT INTO conversation_mailbox VALUES ('deleted', 1582339016448967, 1, '', 0, 3, 1, 1798597859872916, NULL, 1798597919889597);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 1007170077715311, 0, 'agent of finished {세션}/$a.b''', 0, 1, 1, 1798597859443751, NULL, 1798597919443751);
INSERT INTO conversation_mailbox VALUES ('forgotten', 1382169525114695, 0, 'agent of forgotten', 0, 1, 1, 1798597859147149, NULL, 1798597919147149);
INSERT INTO conversation_mailbox VALUES ('imported', 1255145970425279, 1, 'agent of imported', 2, 2, 1, 1798597859764598, 1798597859764598, NULL);
INSERT INTO conversation_mailbox VALUES ('queued', 2995788026940835, 0, 'agent of queued', 4, 0, 0, NULL, 1798597859769859, NULL);
INSERT INTO conversation_mailbox VALUES ('stopped', 3047554244829703, 0, 'agent of stopped', 2, 2, 1, 1798597859612396, 1798597859663400, NULL);
INSERT INTO conversation_mailbox VALUES ('suspended', 430618603754617, 0, 'agent of suspended', 0, 1, 1, 1798597859487818, NULL, 1798597919487818);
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
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-zs3arazbf3prmu5c', 1, 0, 256, 0, 1798597859391756, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 2, 0, 'EVENT', 't1-zs3arazbf3prmu5c', 1, 256, 264, 0, 1798597859396756, CAST('thinking' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENT', 't1-zs3arazbf3prmu5c', 1, 520, 287, 0, 1798597859396756, CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-zs3arazbf3prmu5c', 1, 807, 385, 1, 1798597859406756, X'0a1374312d7a73336172617a62663370726d753563100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08e3d9d1d90610d8dedaa0014a0c08e3d9d1d90610d8c8c0b901520c08e3d9d1d90610988cd4c001580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-jnjwqtwaw6ct23gq', 1, 1192, 256, 0, 1798597859432756, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-jnjwqtwaw6ct23gq', 1, 1448, 400, 1, 1798597859432756, X'0a1374322d6a6e6a7771747761773663743233677110042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420c08e3d9d1d9061098cbaac7014a0c08e3d9d1d9061098cbaac701520c08e3d9d1d90610988187cd01580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-tl5vhikdsbxaglwz', 1, 0, 256, 0, 1798597859470027, NULL);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-tl5vhikdsbxaglwz', 1, 256, 346, 1, 1798597859478027, X'0a1374312d746c357668696b6473627861676c777a100620012a066d617920493f420c08e3d9d1d90610e8b988d6014a0c08e3d9d1d90610e88ad3de01520c08e3d9d1d90610a8b3f8e201580260016a0973757370656e646564');
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-ivcr4ghm7i7bg3qx', 1, 0, 256, 0, 1798597859516650, NULL);
INSERT INTO conversation_signal VALUES ('abandoned', 2, 0, 'EVENT', 't1-ivcr4ghm7i7bg3qx', 1, 256, 265, 0, 1798597859520650, CAST('first try' AS BLOB));
INSERT INTO conversation_signal VALUES ('stopped', 1, 0, 'TURN_STARTED', 't1-gdsuyvkbe23ijrsz', 1, 0, 256, 0, 1798597859546352, NULL);
INSERT INTO conversation_signal VALUES ('stopped', 2, 0, 'TURN_RESULT', 't1-gdsuyvkbe23ijrsz', 1, 256, 344, 1, 1798597859555352, X'0a1374312d6764737579766b62653233696a72737a100620012a066d617920493f420c08e3d9d1d9061088fed7fd014a0c08e3d9d1d9061088b4b48302520c08e3d9d1d90610c8dcd98702580260016a0773746f70706564');
INSERT INTO conversation_signal VALUES ('stopped', 3, 0, 'TURN_STARTED', 't2-au6ccsfv4qztejji', 1, 600, 256, 0, 1798597859602352, NULL);
INSERT INTO conversation_signal VALUES ('stopped', 4, 0, 'TURN_RESULT', 't2-au6ccsfv4qztejji', 1, 856, 432, 1, 1798597859633352, X'0a1374322d617536636373667634717a74656a6a6910072001325e0a0853485554444f574e125274686520776f726b6572207368757420646f776e2061667465722069742068616420626567756e20746865207475726e2c20616e6420746865207475726e20686173206e6f20617474656d7074206c656674420c08e3d9d1d90610c8b69e91024a0c08e3d9d1d90610889e9a9c02520c08e3d9d1d90610a0b1e7a902580260016a0773746f70706564');
INSERT INTO conversation_signal VALUES ('imported', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798597859705106, NULL);
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798597859897395, NULL);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 2, NULL, '{"epoch":"2599004788725380347","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":521},"lastEventAt":"2026-12-30T02:30:59.52065Z","run":{"number":1798597859513066,"open":true,"turnId":"t1-ivcr4ghm7i7bg3qx","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('deleted', 1, 1798597859897395, '{"epoch":"17866348066673724359","first":{"seq":1,"offset":0},"end":{"seq":2,"offset":256},"erasedBelow":1,"evictSeq":1,"lastEventAt":"2026-12-30T02:30:59.897395Z"}');
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 4, 1798597859406756, '{"epoch":"5102771467936479611","first":{"seq":1,"offset":0},"end":{"seq":7,"offset":1848},"lastEnding":1798597859430031,"lastEventAt":"2026-12-30T02:30:59.432756Z","run":{"number":1798597859418031,"turnId":"t2-jnjwqtwaw6ct23gq","startSeq":5}}');
INSERT INTO conversation_signal_head VALUES ('forgotten', 3, NULL, '{"epoch":"11846504903458579176","first":{"seq":3,"offset":599},"end":{"seq":3,"offset":599},"lastEnding":1798597859130276,"lastEventAt":"2026-12-30T02:30:59.133097Z","run":{"number":1798597859117276,"turnId":"t1-ueoj5ptshu6s7zua","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('imported', 1, 1798597859705106, '{"epoch":"6410013685644677817","first":{"seq":1,"offset":0},"end":{"seq":2,"offset":256},"erasedBelow":1,"evictSeq":1,"lastEventAt":"2026-12-30T02:30:59.705106Z"}');
INSERT INTO conversation_signal_head VALUES ('stopped', 4, 1798597859555352, '{"epoch":"349604364133612417","first":{"seq":1,"offset":0},"end":{"seq":5,"offset":1288},"lastEnding":1798597859624548,"lastEventAt":"2026-12-30T02:30:59.633352Z","run":{"number":1798597859596021,"turnId":"t2-au6ccsfv4qztejji","startSeq":3}}');
INSERT INTO conversation_signal_head VALUES ('suspended', 2, 1798597859478027, '{"epoch":"14560791607685754334","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":602},"lastEnding":1798597859475929,"lastEventAt":"2026-12-30T02:30:59.478027Z","run":{"number":1798597859466929,"turnId":"t1-tl5vhikdsbxaglwz","startSeq":1}}');
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 2, X'1a126167656e74206f66206162616e646f6e65642a220a1374312d697663723467686d37693762673371781001180120eaa58a948bfa9803400148eaa58a948bfa9803', 1798597859494814);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c08e3d9d1d906109085a78003', 1798597859806390);
INSERT INTO idempotency_head VALUES ('deleted', 4, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 7, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e62274002488f9d85948bfa9803521374322d6a6e6a77717477617736637432336771', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', 4, X'1a126167656e74206f6620666f72676f7474656e400148a4f7f2938bfa9803521374312d75656f6a3570747368753673377a7561', NULL);
INSERT INTO idempotency_head VALUES ('imported', 10, X'08011a116167656e74206f6620696d706f72746564200240056a0c08e3d9d1d90610d085d4ea027803800101', 1798597859742890);
INSERT INTO idempotency_head VALUES ('queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c08e3d9d1d90610e895c0ee02', 1798597859768903);
INSERT INTO idempotency_head VALUES ('stopped', 13, X'1a106167656e74206f662073746f707065642002400448e48c91948bfa9803521374312d6764737579766b62653233696a72737a60026a0c08e3d9d1d90610e0a1ddb502', 1798597859651628);
INSERT INTO idempotency_head VALUES ('suspended', 4, X'1a126167656e74206f662073757370656e646564400148d98388948bfa9803521374312d746c357668696b6473627861676c777a', NULL);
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
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 91, 4952197859404031, X'0a7b0a1374312d7a73336172617a62663370726d75356310032001420c08e3d9d1d90610d8dedaa0014a0c08e3d9d1d90610d8c8c0b901520c08e3d9d1d90610988cd4c001580260016a1766696e6973686564207bec84b8ec85987d2f24612e62277a0e0a0424612e621206ec84b8ec85987a090a047465616d1201611001180120e7dc82948bfa98033001', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'Y2RGD7TRYDUB26J4Z6K7EVDFQK', 4, 79, 4952197859430031, X'0a7b0a1374322d6a6e6a7771747761773663743233677110042001420c08e3d9d1d9061098cbaac7014a0c08e3d9d1d9061098cbaac701520c08e3d9d1d90610988187cd01580260016a1766696e6973686564207bec84b8ec85987d2f24612e62277a090a047465616d1201617a0e0a0424612e621206ec84b8ec85981002180120afbf84948bfa98033001', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('suspended', 1, '4BJLCSVDANZ7NAQFANCGSLGIAB', 6, 24, 4952197859475929, X'0a520a1374312d746c357668696b6473627861676c777a10062001420c08e3d9d1d90610e8b988d6014a0c08e3d9d1d90610e88ad3de01520c08e3d9d1d90610a8b3f8e201580260016a0973757370656e6465641001180120b1bd87948bfa98033001', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('abandoned', 1, 'I6YFL74AURKHYQEE4OSF6RC25R', 2, 9, NULL, X'0a440a1374312d697663723467686d376937626733717810022001420c08e3d9d1d90610d0b2cbeb014a0c08e3d9d1d906109088d3f401580260026a096162616e646f6e65641001180120eaa58a948bfa9803', CAST('try twice' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 1, 'EWZZBM4ASWHFESYNYAN743ZDSF', 6, 24, 4952197859553021, X'0a500a1374312d6764737579766b62653233696a72737a10062001420c08e3d9d1d9061088fed7fd014a0c08e3d9d1d9061088b4b48302520c08e3d9d1d90610c8dcd98702580260016a0773746f707065641001180120d5978c948bfa98033001', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 2, 'JHHXPQK34MCXKNVB3AJNWUUFQL', 7, 101, 4952197859624548, X'0a500a1374322d617536636373667634717a74656a6a6910072001420c08e3d9d1d90610c8b69e91024a0c08e3d9d1d90610889e9a9c02520c08e3d9d1d90610a0b1e7a902580260016a0773746f707065641002180220f5ad8f948bfa9803', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 3, 'eu', 1, 16, NULL, X'0a370a1374332d797a70343637786b79667532377970721001420c08e3d9d1d90610e0a1ddb502580260017a0c0a06726567696f6e120265751003', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 4, 'us', 1, 16, NULL, X'0a370a1374342d6c79777a6136697774686b36707274731001420c08e3d9d1d90610a0f7e4be02580260017a0c0a06726567696f6e120275731004', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 2, 'EWZZBM4ASWHFESYNYAN743ZDSF', 6, 24, 4952197859553021, X'0a510a1374312d6764737579766b62653233696a72737a10062001420c08e3d9d1d9061088fed7fd014a0c08e3d9d1d9061088b4b48302520c08e3d9d1d90610c8dcd98702580260016a08696d706f727465641002', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 3, 'JHHXPQK34MCXKNVB3AJNWUUFQL', 7, 101, 4952197859624548, X'0a510a1374322d617536636373667634717a74656a6a6910072001420c08e3d9d1d90610c8b69e91024a0c08e3d9d1d90610889e9a9c02520c08e3d9d1d90610a0b1e7a902580260016a08696d706f727465641003', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 4, 'eu', 1, 16, NULL, X'0a410a1374332d797a70343637786b79667532377970721001420c08e3d9d1d90610e0a1ddb502580260016a08696d706f727465647a0c0a06726567696f6e120265751004', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 5, 'us', 1, 16, NULL, X'0a410a1374342d6c79777a6136697774686b36707274731001420c08e3d9d1d90610a0f7e4be02580260016a08696d706f727465647a0c0a06726567696f6e120275731005', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 1, 'J3UAJ4VAWYDHK44SIJ7WLY3WFC', 1, 25, NULL, X'0a340a1374312d72687777703466336f6637356c6933351001420c08e3d9d1d90610e895c0ee02580360017a090a047465616d1201611001', CAST('default: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 2, 'FLBSNUDW42J5OWDYGQJURUIBP4', 1, 26, NULL, X'0a340a1374322d62357a6d356a797675326377696b76711001420c08e3d9d1d90610a092c3f002580260017a090a047465616d1201611002', CAST('default: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 3, '3E2FP4OTZ4APNEBM7FWYIIE3M2', 1, 26, NULL, X'0a340a1374332d787a6d796974726e33756c32687266611001420c08e3d9d1d9061098f4b6f302580260017a090a047465616d1201611003', CAST('default: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 4, 'PQLFSSAKRM56LGTBDRHGKX27BB', 1, 23, NULL, X'0a340a1374342d37733677353568363268336c6b7732361001420c08e3d9d1d90610d0a5cff602580160017a090a047465616d1201611004', CAST('default: now' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, 'RTMCUMILIHUOICEA42XJWP4PAO', 1, 22, NULL, X'0a340a1374312d6e77616b70336f36726261357271736f1001420c08e3d9d1d906109085a78003580360017a090a047465616d1201611001', CAST('acme: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, 'GDCMNEFRL6QVXMANWBOOXNYWOF', 1, 23, NULL, X'0a340a1374322d6e6e6c366a32627664336f677373706c1001420c08e3d9d1d9061080acf78203580260017a090a047465616d1201611002', CAST('acme: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, 'VK7MVBLIEVND55JLINCNC4OWTP', 1, 23, NULL, X'0a340a1374332d706475616f6637796563766e733632781001420c08e3d9d1d90610f8fbf08503580260017a090a047465616d1201611003', CAST('acme: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, 'ODFAQQWW73YVIS4YIRZEYPGBS3', 1, 20, NULL, X'0a340a1374342d6d61666f36677475616a6e7a636e32681001420c08e3d9d1d90610f080838903580160017a090a047465616d1201611004', CAST('acme: now' AS BLOB), CAST('' AS BLOB));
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
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798597859792000, 1733006687293943, 'PENDING', NULL, NULL, '', 'default', '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798597859796000, 3659863451330125, 'COMPLETED', 1798597859796000, NULL, '', '', '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798597859800000, 2447734966320111, 'RUNNING', NULL, 1798597859800000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798597859829000, 487425543502918, 'PENDING', NULL, NULL, '', 'acme', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798597859833000, 2219374765252445, 'COMPLETED', 1798597859833000, NULL, '', '', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798597859836000, 3718460491485527, 'RUNNING', NULL, 1798597859836000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
COMMIT;
