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
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#c7cbe8e56da9763447a19bbfb1bb1881', 1, 1798600580270880);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798600870526605);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798600870154819);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798600869940412);
INSERT INTO conversation_lock VALUES ('imported', NULL, 1, 1798600600411126);
INSERT INTO conversation_lock VALUES ('stopped', NULL, 2, 1798600870325559);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798600870234181);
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
INSERT INTO session_record VALUES ('forgotten', '', 3, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798600569956000, '{"stamp":1,"version":1,"holderId":"worker#1c3bc48f468b66467c9cff8cd20908dc","createdAt":"2026-12-30T03:16:09.929Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-xlqmjsyrwyxujbb3","state":6,"fence":1,"committedAt":"2026-12-30T03:16:09.956Z"}}', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 8, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798600570213000, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#db65773ca8b784d538adc90f5d88496b","createdAt":"2026-12-30T03:16:10.142Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-fz3lstr5v3eibmc6","state":4,"fence":1,"committedAt":"2026-12-30T03:16:10.213Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}');
INSERT INTO session_record VALUES ('suspended', '', 3, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798600570250000, '{"stamp":1,"version":1,"holderId":"worker#203166e1b50caafb70a15e1e6fd71f9d","createdAt":"2026-12-30T03:16:10.229Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-a73or3adbxw3yudn","state":6,"fence":1,"committedAt":"2026-12-30T03:16:10.25Z"}}', '');
INSERT INTO session_record VALUES ('abandoned', '', 3, 0, 'agent of abandoned', 0, '', '', 1798600570285000, '{"stamp":1,"version":1,"holderId":"dead worker#c7cbe8e56da9763447a19bbfb1bb1881","createdAt":"2026-12-30T03:16:10.264Z","messageCount":1,"transcriptBytes":12}', '');
INSERT INTO session_record VALUES ('stopped', '', 8, 0, 'agent of stopped', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798600570367000, '{"stamp":3,"version":1,"createdAt":"2026-12-30T03:16:10.289Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-7c6ujck4hfzu75u2","state":6,"fence":1,"committedAt":"2026-12-30T03:16:10.311Z"},"lostTurn":{"id":"t2-56zz2jl6ljh23p3r","state":7,"fence":2,"endedAt":"2026-12-30T03:16:10.340256Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', '{"region":"us"}');
INSERT INTO session_record VALUES ('imported', '', 5, 0, 'agent of imported', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798600570367000, '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#4d0fa90885f11f60be666b9b79ebc090","createdAt":"2026-12-30T03:16:10.289Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-7c6ujck4hfzu75u2","state":6,"fence":0,"committedAt":"2026-12-30T03:16:10.311Z"},"lostTurn":{"id":"t2-56zz2jl6ljh23p3r","state":7,"fence":0,"endedAt":"2026-12-30T03:16:10.340256Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '{"region":"us"}');
INSERT INTO session_record VALUES ('queued', '', 1, 0, 'agent of queued', 0, '', '', 1798600570432000, '{"createdAt":"2026-12-30T03:16:10.432Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 1, 0, 'agent of queued', 0, '', '', 1798600570464000, '{"createdAt":"2026-12-30T03:16:10.464Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('deleted', '', 7, 1, '', 0, '', '', 1798600570552882, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '');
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
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-xlqmjsyrwyxujbb3', 1798600569956000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798600570162000, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798600570166000, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-jojvhcfwr63wwr3v', 1798600570189000, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-a73or3adbxw3yudn', 1798600570250000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-tlagqn24glwlim2d', 1798600570285000, CAST('"checkpoint"' AS BLOB));
INSERT INTO session_message VALUES ('stopped', 1, 0, 't1-7c6ujck4hfzu75u2', 1798600570311000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('imported', 1, 0, 't1-7c6ujck4hfzu75u2', 1798600570311000, CAST('"may I?"' AS BLOB));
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
INSERT INTO conversation_inbox VALUES ('abandoned', 't1-tlagqn24glwlim2d', 1, 1);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't4-3jj2zfsecroznudw', 0, 4);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't2-7hdvbssopyi26572', 1, 2);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't3-yellffv4mzkhgr4y', 1, 3);
INSERT INTO conversation_inbox VALUES ('acme'||char(31)||'queued', 't1-qplxxe74nr3anx2j', 2, 1);
INSERT INTO conversation_inbox VALUES ('imported', 't3-vxmdawtskgubpmaw', 1, 4);
INSERT INTO conversation_inbox VALUES ('imported', 't4-6vlj3lj7tp72lr6h', 1, 5);
INSERT INTO conversation_inbox VALUES ('queued', 't4-wbxrwz5hm5jotfco', 0, 4);
INSERT INTO conversation_inbox VALUES ('queued', 't2-zcuxwqwh5bdc35ek', 1, 2);
INSERT INTO conversation_inbox VALUES ('queued', 't3-j6xb7kxdpmpybt25', 1, 3);
INSERT INTO conversation_inbox VALUES ('queued', 't1-xrew4i3ngfztzhfx', 2, 1);
INSERT INTO conversation_inbox VALUES ('stopped', 't3-vxmdawtskgubpmaw', 1, 3);
INSERT INTO conversation_inbox VALUES ('stopped', 't4-6vlj3lj7tp72lr6h', 1, 4);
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
INSERT INTO conversation_mailbox VALUES ('abandoned', 1347561422193295, 0, 'agent of abandoned', 1, 1, 0, 1798600580273488, 1798600580273488, NULL);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 2746540918626522, 0, 'acme'||char(31)||'agent of queued', 4, 0, 0, NULL, 1798600570468211, NULL);
INSERT INTO conversation_mailbox VALUES ('deleted', 83100072719227, 1, '', 0, 3, 1, 1798600570537209, NULL, 1798600630551522);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 1913958149855775, 0, 'agent of finished {세션}/$a.b''', 0, 1, 1, 1798600570226101, NULL, 1798600630226101);
INSERT INTO conversation_mailbox VALUES ('forgotten', 3572555743149619, 0, 'agent of forgotten', 0, 1, 1, 1798600569972150, NULL, 1798600629972150);
INSERT INTO conversation_mailbox VALUES ('imported', 1778093797859732, 1, 'agent of imported', 2, 2, 1, 1798600570430699, 1798600570430699, NULL);
INSERT INTO conversation_mailbox VALUES ('queued', 3383336565169133, 0, 'agent of queued', 4, 0, 0, NULL, 1798600570435297, NULL);
INSERT INTO conversation_mailbox VALUES ('stopped', 755353882708544, 0, 'agent of stopped', 2, 2, 1, 1798600570336530, 1798600570358111, NULL);
INSERT INTO conversation_mailbox VALUES ('suspended', 3098009508567511, 0, 'agent of suspended', 0, 1, 1, 1798600570260960, NULL, 1798600630260960);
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
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-jojvhcfwr63wwr3v', 1, 0, 256, 0, 1798600570177463, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 2, 0, 'EVENT', 't1-jojvhcfwr63wwr3v', 1, 256, 264, 0, 1798600570180463, CAST('thinking' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENT', 't1-jojvhcfwr63wwr3v', 1, 520, 287, 0, 1798600570180463, CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-jojvhcfwr63wwr3v', 1, 807, 382, 1, 1798600570196463, X'0a1374312d6a6f6a76686366777236337777723376100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b08faeed1d90610f080e1464a0b08faeed1d90610b0fad053520b08faeed1d90610b0cb9b5c580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-fz3lstr5v3eibmc6', 1, 1189, 256, 0, 1798600570218463, NULL);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-fz3lstr5v3eibmc6', 1, 1445, 397, 1, 1798600570218463, X'0a1374322d667a336c7374723576336569626d633610042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b08faeed1d90610f08eaf634a0b08faeed1d90610f08eaf63520b08faeed1d90610b0b7d467580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227');
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-a73or3adbxw3yudn', 1, 0, 256, 0, 1798600570245431, NULL);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-a73or3adbxw3yudn', 1, 256, 343, 1, 1798600570254431, X'0a1374312d6137336f72336164627877337975646e100620012a066d617920493f420b08faeed1d90610e0e1826e4a0b08faeed1d90610e097df73520b08faeed1d90610e0c4c178580260016a0973757370656e646564');
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-tlagqn24glwlim2d', 1, 0, 256, 0, 1798600570278619, NULL);
INSERT INTO conversation_signal VALUES ('abandoned', 2, 0, 'EVENT', 't1-tlagqn24glwlim2d', 1, 256, 265, 0, 1798600570281619, CAST('first try' AS BLOB));
INSERT INTO conversation_signal VALUES ('stopped', 1, 0, 'TURN_STARTED', 't1-7c6ujck4hfzu75u2', 1, 0, 256, 0, 1798600570308801, NULL);
INSERT INTO conversation_signal VALUES ('stopped', 2, 0, 'TURN_RESULT', 't1-7c6ujck4hfzu75u2', 1, 256, 344, 1, 1798600570314801, X'0a1374312d376336756a636b3468667a7537357532100620012a066d617920493f420c08faeed1d90610b8e4e68a014a0c08faeed1d90610b8acb79201520c08faeed1d90610f8cbe29501580260016a0773746f70706564');
INSERT INTO conversation_signal VALUES ('stopped', 3, 0, 'TURN_STARTED', 't2-56zz2jl6ljh23p3r', 1, 600, 256, 0, 1798600570331801, NULL);
INSERT INTO conversation_signal VALUES ('stopped', 4, 0, 'TURN_RESULT', 't2-56zz2jl6ljh23p3r', 1, 856, 432, 1, 1798600570341801, X'0a1374322d35367a7a326a6c366c6a68323370337210072001325e0a0853485554444f574e125274686520776f726b6572207368757420646f776e2061667465722069742068616420626567756e20746865207475726e2c20616e6420746865207475726e20686173206e6f20617474656d7074206c656674420c08faeed1d90610f8efca99014a0c08faeed1d90610b898f09d01520c08faeed1d9061080ca9fa201580260016a0773746f70706564');
INSERT INTO conversation_signal VALUES ('imported', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798600570390344, NULL);
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798600570558250, NULL);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 2, NULL, '{"epoch":"6450854528007528525","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":521},"lastEventAt":"2026-12-30T03:16:10.281619Z","run":{"number":1798600570276097,"open":true,"turnId":"t1-tlagqn24glwlim2d","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('deleted', 1, 1798600570558250, '{"epoch":"12122921251430197643","first":{"seq":1,"offset":0},"end":{"seq":2,"offset":256},"erasedBelow":1,"evictSeq":1,"lastEventAt":"2026-12-30T03:16:10.55825Z"}');
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 4, 1798600570196463, '{"epoch":"18022108990206678245","first":{"seq":1,"offset":0},"end":{"seq":7,"offset":1842},"lastEnding":1798600570217390,"lastEventAt":"2026-12-30T03:16:10.218463Z","run":{"number":1798600570208390,"turnId":"t2-fz3lstr5v3eibmc6","startSeq":5}}');
INSERT INTO conversation_signal_head VALUES ('forgotten', 3, NULL, '{"epoch":"2529468294555820555","first":{"seq":3,"offset":602},"end":{"seq":3,"offset":602},"lastEnding":1798600569959200,"lastEventAt":"2026-12-30T03:16:09.961417Z","run":{"number":1798600569950200,"turnId":"t1-xlqmjsyrwyxujbb3","startSeq":1}}');
INSERT INTO conversation_signal_head VALUES ('imported', 1, 1798600570390344, '{"epoch":"14951254885926271185","first":{"seq":1,"offset":0},"end":{"seq":2,"offset":256},"erasedBelow":1,"evictSeq":1,"lastEventAt":"2026-12-30T03:16:10.390344Z"}');
INSERT INTO conversation_signal_head VALUES ('stopped', 4, 1798600570314801, '{"epoch":"2153357488074055417","first":{"seq":1,"offset":0},"end":{"seq":5,"offset":1288},"lastEnding":1798600570340256,"lastEventAt":"2026-12-30T03:16:10.341801Z","run":{"number":1798600570331091,"turnId":"t2-56zz2jl6ljh23p3r","startSeq":3}}');
INSERT INTO conversation_signal_head VALUES ('suspended', 2, 1798600570254431, '{"epoch":"13134139326744771131","first":{"seq":1,"offset":0},"end":{"seq":3,"offset":599},"lastEnding":1798600570252732,"lastEventAt":"2026-12-30T03:16:10.254431Z","run":{"number":1798600570242732,"turnId":"t1-a73or3adbxw3yudn","startSeq":1}}');
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 2, X'1a126167656e74206f66206162616e646f6e65642a220a1374312d746c6167716e3234676c776c696d326410011801208192d6a095fa98034001488192d6a095fa9803', 1798600570266390);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c08faeed1d90610d093a9de01', 1798600570466620);
INSERT INTO idempotency_head VALUES ('deleted', 4, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 7, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248aec7d2a095fa9803521374322d667a336c7374723576336569626d6336', NULL);
INSERT INTO idempotency_head VALUES ('forgotten', 4, X'1a126167656e74206f6620666f72676f7474656e400148a0e6c2a095fa9803521374312d786c716d6a737972777978756a626233', NULL);
INSERT INTO idempotency_head VALUES ('imported', 10, X'08011a116167656e74206f6620696d706f72746564200240056a0c08faeed1d90610e8da9bcc017803800101', 1798600570413790);
INSERT INTO idempotency_head VALUES ('queued', 4, X'1a0f6167656e74206f6620717565756564200440046a0c08faeed1d90610e8a8f9ce01', 1798600570434280);
INSERT INTO idempotency_head VALUES ('stopped', 13, X'1a106167656e74206f662073746f707065642002400448a087daa095fa9803521374312d376336756a636b3468667a753735753260026a0c08faeed1d9061080e58da501', 1798600570347650);
INSERT INTO idempotency_head VALUES ('suspended', 4, X'1a126167656e74206f662073757370656e646564400148bcdbd4a095fa9803521374312d6137336f72336164627877337975646e', NULL);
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
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 91, 4952200570193390, X'0a780a1374312d6a6f6a7668636677723633777772337610032001420b08faeed1d90610f080e1464a0b08faeed1d90610b0fad053520b08faeed1d90610b0cb9b5c580260016a1766696e6973686564207bec84b8ec85987d2f24612e62277a0e0a0424612e621206ec84b8ec85987a090a047465616d12016110011801209effcfa095fa980330013801', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'HCCGFVDOJTBBNFQWOSRJOEKVYT', 4, 79, 4952200570217390, X'0a780a1374322d667a336c7374723576336569626d633610042001420b08faeed1d90610f08eaf634a0b08faeed1d90610f08eaf63520b08faeed1d90610b0b7d467580260016a1766696e6973686564207bec84b8ec85987d2f24612e62277a090a047465616d1201617a0e0a0424612e621206ec84b8ec859810021801208681d2a095fa980330013801', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('suspended', 1, '2VBY7WY6C67AAIUXETOHYAONOG', 6, 24, 4952200570252732, X'0a4f0a1374312d6137336f72336164627877337975646e10062001420b08faeed1d90610e0e1826e4a0b08faeed1d90610e097df73520b08faeed1d90610e0c4c178580260016a0973757370656e6465641001180120ac8dd4a095fa980330013801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('abandoned', 1, '4DEWKHE5Y7VVBCL7ZI67FJ3QIT', 2, 9, NULL, X'0a430a1374312d746c6167716e3234676c776c696d326410022001420b08faeed1d90610e8a2f17e4a0c08faeed1d90610e8cfd38301580260026a096162616e646f6e656410011801208192d6a095fa98033801', CAST('try twice' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 1, 'FG34NVKIHFV26ISGSGYLFPQ5AD', 6, 24, 4952200570314091, X'0a500a1374312d376336756a636b3468667a753735753210062001420c08faeed1d90610b8e4e68a014a0c08faeed1d90610b8acb79201520c08faeed1d90610f8cbe29501580260016a0773746f7070656410011801209384d8a095fa980330013801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 2, 'JWPBUJ7MFWEZRYUITREZRCB5A2', 7, 101, 4952200570340256, X'0a500a1374322d35367a7a326a6c366c6a68323370337210072001420c08faeed1d90610f8efca99014a0c08faeed1d90610b898f09d01520c08faeed1d9061080ca9fa201580260016a0773746f707065641002180220d3bfd9a095fa98033801', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 3, 'eu', 1, 16, NULL, X'0a370a1374332d76786d64617774736b677562706d61771001420c08faeed1d9061080e58da501580260017a0c0a06726567696f6e1202657510033801', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 4, 'us', 1, 16, NULL, X'0a370a1374342d36766c6a336c6a37747037326c7236681001420c08faeed1d9061080b6d8ad01580260017a0c0a06726567696f6e1202757310043801', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 2, 'FG34NVKIHFV26ISGSGYLFPQ5AD', 6, 24, 4952200570314091, X'0a510a1374312d376336756a636b3468667a753735753210062001420c08faeed1d90610b8e4e68a014a0c08faeed1d90610b8acb79201520c08faeed1d90610f8cbe29501580260016a08696d706f7274656410023801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 3, 'JWPBUJ7MFWEZRYUITREZRCB5A2', 7, 101, 4952200570340256, X'0a510a1374322d35367a7a326a6c366c6a68323370337210072001420c08faeed1d90610f8efca99014a0c08faeed1d90610b898f09d01520c08faeed1d9061080ca9fa201580260016a08696d706f7274656410033801', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 4, 'eu', 1, 16, NULL, X'0a410a1374332d76786d64617774736b677562706d61771001420c08faeed1d9061080e58da501580260016a08696d706f727465647a0c0a06726567696f6e1202657510043801', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 5, 'us', 1, 16, NULL, X'0a410a1374342d36766c6a336c6a37747037326c7236681001420c08faeed1d9061080b6d8ad01580260016a08696d706f727465647a0c0a06726567696f6e1202757310053801', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 1, 'Q2FDORE3AJXNEEVWRIMV5HKS5V', 1, 25, NULL, X'0a340a1374312d787265773469336e67667a747a6866781001420c08faeed1d90610e8a8f9ce01580360017a090a047465616d12016110013801', CAST('default: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 2, 'IYVO6UQFXYCJXDTGE27FGO2XPU', 1, 26, NULL, X'0a340a1374322d7a63757877717768356264633335656b1001420c08faeed1d90610d8d7f3d001580260017a090a047465616d12016110023801', CAST('default: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 3, 'RABRJBJXFHN7Q6UUTNPTI7QM72', 1, 26, NULL, X'0a340a1374332d6a367862376b7864706d7079627432351001420c08faeed1d90610c8eaa0d301580260017a090a047465616d12016110033801', CAST('default: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 4, 'SDJZYODWYJTUWXXBB3OKWUYXKG', 1, 23, NULL, X'0a340a1374342d77627872777a35686d356a6f7466636f1001420c08faeed1d90610a882dcd501580160017a090a047465616d12016110043801', CAST('default: now' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, '3XBIVF2FIEZ2CEP4MGBQWEEA7Y', 1, 22, NULL, X'0a340a1374312d71706c78786537346e7233616e78326a1001420c08faeed1d90610d093a9de01580360017a090a047465616d12016110013801', CAST('acme: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, 'JTJSFAPJTF7PD256TYJGSWVJCQ', 1, 23, NULL, X'0a340a1374322d376864766273736f70796932363537321001420c08faeed1d90610a092f9e101580260017a090a047465616d12016110023801', CAST('acme: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, 'AM4WCKMCCJAOKFJNO6T3LIPKPR', 1, 23, NULL, X'0a340a1374332d79656c6c666676346d7a6b68677234791001420c08faeed1d90610c8e994e501580260017a090a047465616d12016110033801', CAST('acme: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, '7ZNSNISPSLWAFNMF7CPJIZS6LD', 1, 20, NULL, X'0a340a1374342d336a6a327a66736563726f7a6e7564771001420c08faeed1d9061088a1b8e801580160017a090a047465616d12016110043801', CAST('acme: now' AS BLOB), CAST('' AS BLOB));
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
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798600570452000, 4240713553584955, 'PENDING', NULL, NULL, '', 'default', '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798600570456000, 2910353113761810, 'COMPLETED', 1798600570456000, NULL, '', '', '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798600570460000, 2720247501295545, 'RUNNING', NULL, 1798600570460000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798600570492000, 2284090409582161, 'PENDING', NULL, NULL, '', 'acme', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798600570494000, 773627858929872, 'COMPLETED', 1798600570494000, NULL, '', '', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798600570497000, 350166012865775, 'RUNNING', NULL, 1798600570497000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
COMMIT;
