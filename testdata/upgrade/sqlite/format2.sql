BEGIN;
CREATE TABLE sessiond_schema (
  service       text PRIMARY KEY,
  version       integer NOT NULL,
  oldest_reader integer NOT NULL DEFAULT 1
);
INSERT INTO sessiond_schema VALUES ('lease', 2, 2);
INSERT INTO sessiond_schema VALUES ('records', 2, 1);
INSERT INTO sessiond_schema VALUES ('inbox', 2, 2);
INSERT INTO sessiond_schema VALUES ('signal', 2, 2);
INSERT INTO sessiond_schema VALUES ('idempotency', 2, 2);
INSERT INTO sessiond_schema VALUES ('tasks', 1, 1);
CREATE TABLE conversation_lock (
  conversation_id  TEXT PRIMARY KEY,
  holder_id        TEXT,
  fencing_token    INTEGER NOT NULL,
  lease_expires_at INTEGER NOT NULL
, worker_key TEXT, hidden_until INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO conversation_lock VALUES ('abandoned', 'dead worker#9d6f548ff94f2966fac1e20df1bd69fc', 1, 1798624057280093, NULL, NULL);
INSERT INTO conversation_lock VALUES ('deleted', NULL, 3, 1798624347614541, NULL, NULL);
INSERT INTO conversation_lock VALUES ('finished {세션}/$a.b''', NULL, 1, 1798624347138406, NULL, NULL);
INSERT INTO conversation_lock VALUES ('forgotten', NULL, 1, 1798624346967355, NULL, NULL);
INSERT INTO conversation_lock VALUES ('imported', NULL, 1, 1798624077495197, NULL, NULL);
INSERT INTO conversation_lock VALUES ('stopped', NULL, 2, 1798624347351557, NULL, NULL);
INSERT INTO conversation_lock VALUES ('suspended', NULL, 1, 1798624347235015, NULL, NULL);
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
INSERT INTO session_record VALUES ('forgotten', '', 1110908652694536, 0, 'agent of forgotten', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798624046992000, '{"stamp":1,"version":1,"holderId":"worker#6eb816dd85ff05499d0e1d6bf9b34ee6","createdAt":"2026-12-30T09:47:26.952Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-bvwotyjv3pyr46tc","state":6,"fence":1,"committedAt":"2026-12-30T09:47:26.992Z"}}', '');
INSERT INTO session_record VALUES ('finished {세션}/$a.b''', '', 877651960095831, 0, 'agent of finished {세션}/$a.b''', 1, '{"version":1,"turnCount":3,"iterations":3,"promptTokens":32,"completionTokens":43,"totalTokens":75}', '{"version":1,"maxIterations":5,"maxTokens":6000,"compactionTokenThreshold":700,"maxWallClockDuration":"PT1M30S","maxCostAmount":"0.250","maxCostCurrency":"KRW"}', 1798624047216000, '{"stamp":1,"version":6,"rewrites":1,"holderId":"worker#7461b56586aa5ce33fe3de1c360fa5a8","createdAt":"2026-12-30T09:47:27.118Z","messageCount":3,"transcriptBytes":89,"lastTurn":{"id":"t2-oaq4k725njrb7sya","state":4,"fence":1,"committedAt":"2026-12-30T09:47:27.216Z"},"recentWrites":["/fCMkrMG4DTUzBf+UWAjEQ=="]}', '{"$a.b":"세션","team":"a"}');
INSERT INTO session_record VALUES ('suspended', '', 456577578098272, 0, 'agent of suspended', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798624047249000, '{"stamp":1,"version":1,"holderId":"worker#dc8b00ee60382e1046a8d327808480b2","createdAt":"2026-12-30T09:47:27.229Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-dxjmn37be43eptiw","state":6,"fence":1,"committedAt":"2026-12-30T09:47:27.249Z"}}', '');
INSERT INTO session_record VALUES ('abandoned', '', 1776869574686481, 0, 'agent of abandoned', 0, '', '', 1798624047296000, '{"stamp":1,"version":1,"holderId":"dead worker#9d6f548ff94f2966fac1e20df1bd69fc","createdAt":"2026-12-30T09:47:27.267Z","messageCount":1,"transcriptBytes":12}', '');
INSERT INTO session_record VALUES ('stopped', '', 648901496894900, 0, 'agent of stopped', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798624047412000, '{"stamp":3,"version":1,"createdAt":"2026-12-30T09:47:27.299Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-dssymq37oafwt5dw","state":6,"fence":1,"committedAt":"2026-12-30T09:47:27.324Z"},"lostTurn":{"id":"t2-tav5ysg2yl5o6tmf","state":7,"fence":2,"endedAt":"2026-12-30T09:47:27.380304Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"}}', '{"region":"us"}');
INSERT INTO session_record VALUES ('imported', '', 1316938333721989, 0, 'agent of imported', 0, '{"version":1,"turnCount":1,"iterations":0,"promptTokens":0,"completionTokens":0,"totalTokens":0}', '', 1798624047412000, '{"generation":1,"stamp":2,"version":1,"rewrites":1,"holderId":"import#1cb189823536a8c7bb047db299e2dade","createdAt":"2026-12-30T09:47:27.299Z","messageCount":1,"transcriptBytes":8,"lastTurn":{"id":"t1-dssymq37oafwt5dw","state":6,"fence":0,"committedAt":"2026-12-30T09:47:27.324Z"},"lostTurn":{"id":"t2-tav5ysg2yl5o6tmf","state":7,"fence":0,"endedAt":"2026-12-30T09:47:27.380304Z","errorReason":"SHUTDOWN","errorMessage":"the worker shut down after it had begun the turn, and the turn has no attempt left"},"importId":"import-1"}', '{"region":"us"}');
INSERT INTO session_record VALUES ('queued', '', 1216265248252103, 0, 'agent of queued', 0, '', '', 1798624047527000, '{"createdAt":"2026-12-30T09:47:27.527Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('acme'||char(31)||'queued', 'acme', 1110766051489211, 0, 'agent of queued', 0, '', '', 1798624047564000, '{"createdAt":"2026-12-30T09:47:27.564Z"}', '{"team":"a"}');
INSERT INTO session_record VALUES ('deleted', '', 3247521004039305, 1, '', 0, '', '', 1798624047631647, '{"generation":1,"stamp":4,"version":4,"rewrites":1}', '');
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
INSERT INTO session_text VALUES ('suspended', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('suspended', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
INSERT INTO session_text VALUES ('stopped', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'last_result', CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO session_text VALUES ('imported', 'worker_state', CAST('{"awaiting":"approval"}' AS BLOB));
CREATE TABLE session_message (
  session_id  TEXT NOT NULL,
  seq         INTEGER NOT NULL,
  byte_offset INTEGER NOT NULL,
  turn_id     TEXT NOT NULL,
  created_at  INTEGER NOT NULL,
  body        BLOB NOT NULL,
  PRIMARY KEY (session_id, seq)
) STRICT;
INSERT INTO session_message VALUES ('forgotten', 1, 0, 't1-bvwotyjv3pyr46tc', 1798624046992000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 1, 0, '', 1798624047151000, CAST('"kept"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 2, 6, '', 1798624047158000, CAST('"summary"' AS BLOB));
INSERT INTO session_message VALUES ('finished {세션}/$a.b''', 3, 15, 't1-cbtq37vzpl5q2ufh', 1798624047188000, CAST('{"z": 1e400, "$a.b": "\u0000", "a":12345678901234567890.10, "z": "세션"}' AS BLOB));
INSERT INTO session_message VALUES ('suspended', 1, 0, 't1-dxjmn37be43eptiw', 1798624047249000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('abandoned', 1, 0, 't1-k42ujatmr3uh7tug', 1798624047296000, CAST('"checkpoint"' AS BLOB));
INSERT INTO session_message VALUES ('stopped', 1, 0, 't1-dssymq37oafwt5dw', 1798624047324000, CAST('"may I?"' AS BLOB));
INSERT INTO session_message VALUES ('imported', 1, 0, 't1-dssymq37oafwt5dw', 1798624047324000, CAST('"may I?"' AS BLOB));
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
INSERT INTO conversation_mailbox VALUES ('abandoned', 976022829049185, 0, 'agent of abandoned', 1798624047277983, NULL, 1798624047277983);
INSERT INTO conversation_mailbox VALUES ('acme'||char(31)||'queued', 2323120387913983, 0, 'acme'||char(31)||'agent of queued', 1798624047573417, NULL, 1798624047573417);
INSERT INTO conversation_mailbox VALUES ('deleted', 3252456807696904, 1, '', NULL, 1798624107630970, NULL);
INSERT INTO conversation_mailbox VALUES ('finished {세션}/$a.b''', 1450487519786793, 0, 'agent of finished {세션}/$a.b''', 1798624047132282, NULL, 1798624047132282);
INSERT INTO conversation_mailbox VALUES ('forgotten', 4391452511105785, 0, 'agent of forgotten', 1798624046962281, NULL, 1798624046962281);
INSERT INTO conversation_mailbox VALUES ('imported', 1008452025118406, 1, 'agent of imported', 1798624047524690, NULL, 1798624047524690);
INSERT INTO conversation_mailbox VALUES ('queued', 2305115319559067, 0, 'agent of queued', 1798624047534274, NULL, 1798624047534274);
INSERT INTO conversation_mailbox VALUES ('stopped', 1763593409688377, 0, 'agent of stopped', 1798624047302789, NULL, 1798624047302789);
INSERT INTO conversation_mailbox VALUES ('suspended', 3145357973383472, 0, 'agent of suspended', 1798624047230643, NULL, 1798624047230643);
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
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 1, 0, 'TURN_STARTED', 't1-cbtq37vzpl5q2ufh', 1, 0, 256, 0, 1798624047179590, NULL, 1);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 3, 0, 'EVENTS', 't1-cbtq37vzpl5q2ufh', 1, 256, 551, 0, 1798624047184320, CAST(''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀'||char(8)||'thinking' AS BLOB), 2);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 4, 0, 'TURN_RESULT', 't1-cbtq37vzpl5q2ufh', 1, 807, 382, 1, 1798624047201266, X'0a1374312d636274713337767a706c357132756668100320012a1f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b08afa6d3d90610a0d7e03b4a0b08afa6d3d9061080e1b752520b08afa6d3d90610b0f28b5d580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227', 4);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 5, 0, 'TURN_STARTED', 't2-oaq4k725njrb7sya', 1, 1189, 256, 0, 1798624047212078, NULL, 5);
INSERT INTO conversation_signal VALUES ('finished {세션}/$a.b''', 6, 0, 'TURN_RESULT', 't2-oaq4k725njrb7sya', 1, 1445, 397, 1, 1798624047221500, X'0a1374322d6f6171346b3732356e6a72623773796110042001322e0a0b544f4f4c5f4641494c4544121f247365742061006220efbbbf27223b2d2d205c7830302025730d0af09f9880420b08afa6d3d9061090baab634a0b08afa6d3d9061090baab63520b08afa6d3d90610a8a99f68580260016a1766696e6973686564207bec84b8ec85987d2f24612e6227', 6);
INSERT INTO conversation_signal VALUES ('suspended', 1, 0, 'TURN_STARTED', 't1-dxjmn37be43eptiw', 1, 0, 256, 0, 1798624047242987, NULL, 1);
INSERT INTO conversation_signal VALUES ('suspended', 2, 0, 'TURN_RESULT', 't1-dxjmn37be43eptiw', 1, 256, 343, 1, 1798624047256945, X'0a1374312d64786a6d6e3337626534336570746977100620012a066d617920493f420b08afa6d3d90610a0ecc06d4a0b08afa6d3d90610b8edab73520b08afa6d3d90610e0da8a7a580260016a0973757370656e646564', 2);
INSERT INTO conversation_signal VALUES ('abandoned', 1, 0, 'TURN_STARTED', 't1-k42ujatmr3uh7tug', 1, 0, 256, 0, 1798624047290031, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 1, 0, 'TURN_STARTED', 't1-dssymq37oafwt5dw', 1, 0, 256, 0, 1798624047314218, NULL, 1);
INSERT INTO conversation_signal VALUES ('stopped', 2, 0, 'TURN_RESULT', 't1-dssymq37oafwt5dw', 1, 256, 344, 1, 1798624047341817, X'0a1374312d647373796d7133376f61667774356477100620012a066d617920493f420c08afa6d3d90610f0f2da8f014a0c08afa6d3d90610e8cfa09401520c08afa6d3d90610b8f7f1a001580260016a0773746f70706564', 2);
INSERT INTO conversation_signal VALUES ('stopped', 3, 0, 'TURN_STARTED', 't2-tav5ysg2yl5o6tmf', 1, 600, 256, 0, 1798624047363892, NULL, 3);
INSERT INTO conversation_signal VALUES ('stopped', 4, 0, 'TURN_RESULT', 't2-tav5ysg2yl5o6tmf', 1, 856, 432, 1, 1798624047395755, X'0a1374322d7461763579736732796c356f36746d6610072001325e0a0853485554444f574e125274686520776f726b6572207368757420646f776e2061667465722069742068616420626567756e20746865207475726e2c20616e6420746865207475726e20686173206e6f20617474656d7074206c656674420c08afa6d3d90610988ca8a5014a0c08afa6d3d90610e8f0d3a901520c08afa6d3d9061080f5abb501580260016a0773746f70706564', 4);
INSERT INTO conversation_signal VALUES ('imported', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798624047458999, NULL, 1);
INSERT INTO conversation_signal VALUES ('deleted', 1, 0, 'EVICT', '', 0, 0, 256, 1, 1798624047637913, NULL, 1);
CREATE UNIQUE INDEX conversation_signal_seq_idx ON conversation_signal (conversation_id, seq);
CREATE INDEX conversation_signal_turn_idx ON conversation_signal (conversation_id, turn_id, seq);
CREATE TABLE conversation_signal_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  released_at     INTEGER,
  state           TEXT NOT NULL
, run_key       INTEGER NOT NULL DEFAULT 0, run_base      INTEGER NOT NULL DEFAULT 0, run_next      INTEGER NOT NULL DEFAULT 0, kept_size     INTEGER NOT NULL DEFAULT 0, tail_first    INTEGER NOT NULL DEFAULT 0, tail_last     INTEGER NOT NULL DEFAULT 0, generation    INTEGER NOT NULL DEFAULT 0, turn_id       TEXT NOT NULL DEFAULT '', attempt       INTEGER NOT NULL DEFAULT 0, tail_offset   INTEGER NOT NULL DEFAULT 0, tail_size     INTEGER NOT NULL DEFAULT 0, last_event_at INTEGER NOT NULL DEFAULT 0, tail          BLOB) STRICT, WITHOUT ROWID;
INSERT INTO conversation_signal_head VALUES ('abandoned', 2814408702692627, NULL, '{"epoch":"3052065123854487039","first":{"seq":1,"offset":0},"run":{"number":1798624047286359,"open":true,"key":"17899177685325339795"}}', -547566388384211821, 1, 0, 521, 2, 2, 0, 't1-k42ujatmr3uh7tug', 1, 256, 265, 1798624047292883, CAST(''||char(9)||'first try' AS BLOB));
INSERT INTO conversation_signal_head VALUES ('deleted', 3767162266932206, 1798624047637913, '{"epoch":"16085196719022210203","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798624047637913, NULL);
INSERT INTO conversation_signal_head VALUES ('finished {세션}/$a.b''', 2718940613872651, 1798624047201266, '{"epoch":"1374040209895943055","first":{"seq":1,"offset":0},"lastEnding":1798624047218617,"run":{"number":1798624047208330,"key":"16147811365315877279"}}', 0, 1, 0, 1842, 7, 6, 0, 't2-oaq4k725njrb7sya', 1, 1842, 0, 1798624047221500, NULL);
INSERT INTO conversation_signal_head VALUES ('forgotten', 29898017795451, NULL, '{"epoch":"4364985892730927830","first":{"seq":3,"offset":602},"lastEnding":1798624046998752,"run":{"number":1798624046983808,"key":"1975576178849568895"}}', 0, 1, 0, 0, 3, 2, 0, 't1-bvwotyjv3pyr46tc', 1, 602, 0, 1798624047003236, NULL);
INSERT INTO conversation_signal_head VALUES ('imported', 1720533581665051, 1798624047458999, '{"epoch":"91392093253215966","first":{"seq":1,"offset":0},"erasedBelow":1,"evictSeq":1}', 0, 1, 0, 256, 2, 1, 0, '', 0, 256, 0, 1798624047458999, NULL);
INSERT INTO conversation_signal_head VALUES ('stopped', 1673232608087532, 1798624047341817, '{"epoch":"7774897895940893020","first":{"seq":1,"offset":0},"lastEnding":1798624047380304,"run":{"number":1798624047355793,"requeued":true,"key":"12894693925759227611"}}', 0, 1, 0, 1288, 5, 4, 0, 't2-tav5ysg2yl5o6tmf', 1, 1288, 0, 1798624047395755, NULL);
INSERT INTO conversation_signal_head VALUES ('suspended', 2227061442023702, 1798624047256945, '{"epoch":"4539683142022357497","first":{"seq":1,"offset":0},"lastEnding":1798624047256028,"run":{"number":1798624047241891,"key":"15447942915224690441"}}', 0, 1, 0, 599, 3, 2, 0, 't1-dxjmn37be43eptiw', 1, 599, 0, 1798624047256945, NULL);
CREATE INDEX conversation_signal_head_released_at_idx ON conversation_signal_head (released_at) WHERE released_at IS NOT NULL;
CREATE TABLE idempotency_head (
  conversation_id TEXT PRIMARY KEY,
  revision        INTEGER NOT NULL,
  state           BLOB NOT NULL,
  checked_at      INTEGER
, first_seq INTEGER NOT NULL DEFAULT 0, yield_asked INTEGER NOT NULL DEFAULT 0) STRICT, WITHOUT ROWID;
INSERT INTO idempotency_head VALUES ('abandoned', 2415599283789592, X'1a126167656e74206f66206162616e646f6e65642a5e0a1374312d6b3432756a61746d72337568377475671001180120d790b1dbecfa9803422c6465616420776f726b65722339643666353438666639346632393636666163316532306466316264363966634a0c08afa6d3d90610d8fbc58801400148d790b1dbecfa9803', 1798624047269962, 0, 0);
INSERT INTO idempotency_head VALUES ('acme'||char(31)||'queued', 3263897764877208, X'1a0f6167656e74206f6620717565756564200440046a0c08afa6d3d90610c8cff28e029a010c0a020405120202041a020102', 1798624047569585, 4, 0);
INSERT INTO idempotency_head VALUES ('deleted', 4778683416010, CAST(''||char(8)||''||char(1)||'@'||char(1)||'' AS BLOB), NULL, 0, 0);
INSERT INTO idempotency_head VALUES ('finished {세션}/$a.b''', 4043960617667406, X'1a206167656e74206f662066696e6973686564207bec84b8ec85987d2f24612e6227400248b9ffacdbecfa9803521374322d6f6171346b3732356e6a726237737961', NULL, 0, 0);
INSERT INTO idempotency_head VALUES ('forgotten', 3403696826738723, X'1a126167656e74206f6620666f72676f7474656e400148e0c99fdbecfa9803521374312d6276776f74796a763370797234367463', NULL, 0, 0);
INSERT INTO idempotency_head VALUES ('imported', 3895626027286813, X'08011a116167656e74206f6620696d706f72746564200240056a0c08afa6d3d90610d082b7f70178038001019a010412020406', 1798624047501783, 4, 0);
INSERT INTO idempotency_head VALUES ('queued', 2377437912126989, X'1a0f6167656e74206f6620717565756564200440046a0c08afa6d3d90610a0b5c6fc019a010c0a020405120202041a020102', 1798624047529801, 4, 0);
INSERT INTO idempotency_head VALUES ('stopped', 3563165974455376, X'1a106167656e74206f662073746f707065642002400448d0eeb6dbecfa9803521374312d647373796d7133376f6166777435647760026a0c08afa6d3d90610f0fbc7be019a010412020305', 1798624047301468, 3, 0);
INSERT INTO idempotency_head VALUES ('suspended', 333798059883270, X'1a126167656e74206f662073757370656e646564400148dca3afdbecfa9803521374312d64786a6d6e3337626534336570746977', NULL, 0, 0);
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
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 1, 'order-1', 3, 91, 4952224047195230, X'0a5f0a1374312d636274713337767a706c35713275666810032001420b08afa6d3d90610a0d7e03b4a0b08afa6d3d9061080e1b752520b08afa6d3d90610b0f28b5d580260017a090a047465616d1201617a0e0a0424612e621206ec84b8ec85981001180120909aaadbecfa980330013801', CAST('$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB), CAST('*'||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('finished {세션}/$a.b''', 2, 'YIFADMEUCGORVAQMQVHE2KRG4Z', 4, 79, 4952224047218617, X'0a5f0a1374322d6f6171346b3732356e6a72623773796110042001420b08afa6d3d9061090baab634a0b08afa6d3d9061090baab63520b08afa6d3d90610a8a99f68580260017a0e0a0424612e621206ec84b8ec85987a090a047465616d12016110021801208aafacdbecfa980330013801', CAST('fail' AS BLOB), CAST('2.'||char(10)||''||char(11)||'TOOL_FAILED'||char(18)||''||char(31)||'$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀' AS BLOB));
INSERT INTO idempotency_entry VALUES ('suspended', 1, 'YOEIKQQ54Y3GMVIISHDTVORLDR', 6, 24, 4952224047256028, X'0a440a1374312d64786a6d6e333762653433657074697710062001420b08afa6d3d90610a0ecc06d4a0b08afa6d3d90610b8edab73520b08afa6d3d90610e0da8a7a580260011001180120a3b5aedbecfa980330013801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('abandoned', 1, '7LJB7CABUUAEQRJHC755H2ESYC', 2, 9, NULL, X'0a390a1374312d6b3432756a61746d723375683774756710022001420c08afa6d3d9061098cfd780014a0c08afa6d3d90610d8fbc58801580260021001180120d790b1dbecfa98033801', CAST('try twice' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 1, '6J5RVKQ4E67IY42QTVXTU34VVE', 6, 24, 4952224047337411, X'0a470a1374312d647373796d7133376f6166777435647710062001420c08afa6d3d90610f0f2da8f014a0c08afa6d3d90610e8cfa09401520c08afa6d3d90610b8f7f1a001580260011001180120c1d0b2dbecfa980330013801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 2, 'DC2RSITKKF2GO3RNX7WLANCGOO', 7, 101, 4952224047380304, X'0a470a1374322d7461763579736732796c356f36746d6610072001420c08afa6d3d90610988ca8a5014a0c08afa6d3d90610e8f0d3a901520c08afa6d3d9061080f5abb50158026001100218022091afb5dbecfa98033801', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 3, 'eu', 1, 16, NULL, X'0a370a1374332d68746d74667079787a376377676133711001420c08afa6d3d90610f0fbc7be01580260017a0c0a06726567696f6e1202657510033801', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('stopped', 4, 'us', 1, 16, NULL, X'0a370a1374342d753461357775766474737467637769721001420c08afa6d3d90610c0fee6c301580260017a0c0a06726567696f6e1202757310043801', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 2, '6J5RVKQ4E67IY42QTVXTU34VVE', 6, 24, 4952224047337411, X'0a470a1374312d647373796d7133376f6166777435647710062001420c08afa6d3d90610f0f2da8f014a0c08afa6d3d90610e8cfa09401520c08afa6d3d90610b8f7f1a0015802600110023801', CAST('delete the files' AS BLOB), CAST('*'||char(6)||'may I?' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 3, 'DC2RSITKKF2GO3RNX7WLANCGOO', 7, 101, 4952224047380304, X'0a470a1374322d7461763579736732796c356f36746d6610072001420c08afa6d3d90610988ca8a5014a0c08afa6d3d90610e8f0d3a901520c08afa6d3d9061080f5abb5015802600110033801', CAST('begun' AS BLOB), CAST('2^'||char(10)||''||char(8)||'SHUTDOWN'||char(18)||'Rthe worker shut down after it had begun the turn, and the turn has no attempt left' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 4, 'eu', 1, 16, NULL, X'0a370a1374332d68746d74667079787a376377676133711001420c08afa6d3d90610f0fbc7be01580260017a0c0a06726567696f6e1202657510043801', CAST('eu' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('imported', 5, 'us', 1, 16, NULL, X'0a370a1374342d753461357775766474737467637769721001420c08afa6d3d90610c0fee6c301580260017a0c0a06726567696f6e1202757310053801', CAST('us' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 1, 'WVWOSYNR4HQ2WJ6DK67PDGIYJM', 1, 25, NULL, X'0a340a1374312d656877713668656a626e7971646e6b691001420c08afa6d3d90610a0b5c6fc01580360017a090a047465616d12016110013801', CAST('default: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 2, 'NH2QLXCMQZUNMQKOREAQ7GSRHY', 1, 26, NULL, X'0a340a1374322d34756a6c34677466673673776c7233661001420c08afa6d3d90610c0adcaff01580260017a090a047465616d12016110023801', CAST('default: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 3, 'WJ75UHF3EXKV3QNDYTZSG4COL3', 1, 26, NULL, X'0a340a1374332d6372687a71736335376e7370683767651001420c08afa6d3d9061080f0968202580260017a090a047465616d12016110033801', CAST('default: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('queued', 4, 'GOLK4FWB3GDE5WDSHXI7ASTFNU', 1, 23, NULL, X'0a340a1374342d3666766c3432636b616c337362356e371001420c08afa6d3d90610e096cd8402580160017a090a047465616d12016110043801', CAST('default: now' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 1, '7U3M46WPGABRHHNPUS4DFNSG54', 1, 22, NULL, X'0a340a1374312d626f6d7a72356e7135747367687371641001420c08afa6d3d90610c8cff28e02580360017a090a047465616d12016110013801', CAST('acme: later' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 2, 'V56IDDPOVACG3A4AJVTCG2NJIH', 1, 23, NULL, X'0a340a1374322d7066706e62366a6933726665643564781001420c08afa6d3d90610a0b1af9202580260017a090a047465616d12016110023801', CAST('acme: next 1' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 3, '6QKCCGG35ESLWWYGJWOQTJY72E', 1, 23, NULL, X'0a340a1374332d7971337335686e367a646e78666671351001420c08afa6d3d90610e8e3ba9402580260017a090a047465616d12016110033801', CAST('acme: next 2' AS BLOB), CAST('' AS BLOB));
INSERT INTO idempotency_entry VALUES ('acme'||char(31)||'queued', 4, 'BETLN7KGWJ3O4UKQY2CNW4TDQN', 1, 20, NULL, X'0a340a1374342d6f6c7132356e737576706c6e7a3437661001420c08afa6d3d9061080bc929702580160017a090a047465616d12016110043801', CAST('acme: now' AS BLOB), CAST('' AS BLOB));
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
INSERT INTO background_task VALUES ('pending', '', '', 0, '', '', '', '', 0, 1798624047553000, 1970773023703631, 'PENDING', NULL, NULL, '', 'default', '');
INSERT INTO background_task VALUES ('index', '', 'queued', 0, '', '', '', '', 0, 1798624047556000, 704607234900414, 'COMPLETED', 1798624047556000, NULL, '', '', '');
INSERT INTO background_task VALUES ('running', '', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798624047561000, 2584329525440159, 'RUNNING', NULL, 1798624047561000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
INSERT INTO background_task VALUES ('acme'||char(31)||'pending', 'acme', '', 0, '', '', '', '', 0, 1798624047587000, 2559095361789774, 'PENDING', NULL, NULL, '', 'acme', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'index', 'acme', 'queued', 0, '', '', '', '', 0, 1798624047590000, 1139062397577260, 'COMPLETED', 1798624047590000, NULL, '', '', '');
INSERT INTO background_task VALUES ('acme'||char(31)||'running', 'acme', 'queued', 0, 'execution-1', 'context-1', 'USER', 'user-1', 1099511627776, 1798624047593000, 3284768405330153, 'RUNNING', NULL, 1798624047593000, '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀', 'researcher', '$set a'||char(0)||'b ﻿''";-- \x00 %s'||char(13)||''||char(10)||'😀');
CREATE INDEX background_task_tenant_idx ON background_task (tenant, task_id);
CREATE INDEX background_task_session_idx ON background_task (tenant, session_id, task_id);
CREATE INDEX background_task_tenant_context_idx ON background_task (tenant, context_id, task_id);
CREATE INDEX background_task_heartbeat_idx ON background_task (last_heartbeat) WHERE state IN ('PENDING', 'RUNNING');
COMMIT;
