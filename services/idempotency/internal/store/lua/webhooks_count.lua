local first = redis.call('ZRANGE', created, 0, 0, 'WITHSCORES')[2]
return {redis.call('ZCARD', created), first and plus(now(), -first) or 0}
