-- KEYS: record. ARGV: whether to read the texts, and a foreign transcript. What follows this file returns loaded.
local row = redis.call('HMGET', KEYS[1], 'revision', 'erased', 'agentRef', 'compactionFailureCount',
  'sessionTotals', 'budgetOverride', 'updatedAt', 'labels', 'protocol', 'listing', 'owner', 'activeAt', 'fileBytes')
local loaded = append({now(), redis.call('HEXISTS', KEYS[1], 'sessionId')}, row)
append(loaded, ARGV[1] == '1' and redis.call('HMGET', KEYS[1], 'systemPrompt', 'workerState', 'lastResult') or {'', '', ''})
append(loaded, {ARGV[2] == '1' and not row[1] and redis.call('HGET', KEYS[1], 'transcript') or ''})
