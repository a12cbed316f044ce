-- Gives the finished root jobs that are past retention. A batch's jobs go together, when its last one is due.
-- args: retention_ms, limit
local finished, cutoff, due = prefix .. 'jobs:finished', now - args.retention_ms, {}
for _, id in ipairs(redis.call('ZRANGEBYSCORE', finished, '-inf', cutoff, 'LIMIT', 0, args.limit)) do
  local latest = 0
  for batch in batches_of(load_job(id)) do
    local state = redis.call('HMGET', batch_key(batch), 'open', 'finished_ms')
    if state[1] then latest = math.max(latest, tonumber(state[2] or now)) end
  end
  if latest > cutoff then redis.call('ZADD', finished, latest, id) else due[id] = true end
end
return reply(due)
