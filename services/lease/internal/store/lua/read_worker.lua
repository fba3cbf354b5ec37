return live and redis.call('HMGET', KEYS[1], 'report', 'openedAt', 'reportedAt') or {}
