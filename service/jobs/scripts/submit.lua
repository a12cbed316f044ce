-- Accepts one job, or a batch as a whole.
-- args: id, drafts, batch? {fields, members}, idempotency? {key, fingerprint}, memory_share
if args.idempotency then
  local earlier = redis.call('HMGET', args.idempotency.key, 'fingerprint', 'id')
  if earlier[1] == args.idempotency.fingerprint then return reply({ id = earlier[2] }) end
  if earlier[1] then return reply({ refused = 'idempotency' }) end
end

local memory = redis.call('INFO', 'memory')
local limit = tonumber(string.match(memory, '\nmaxmemory:(%d+)'))
local used = tonumber(string.match(memory, '\nused_memory:(%d+)'))
if limit > 0 and used + #ARGV[1] > limit * args.memory_share then return reply({ refused = 'memory' }) end

for _, id in ipairs(args.batch and args.batch.watched or {}) do
  if redis.call('EXISTS', job_key(id)) == 0 then return reply({ refused = 'missing', id = id }) end
end

for _, draft in ipairs(args.drafts) do create_job(draft) end

local key = args.batch and batch_key(args.id) or job_key(args.id)
if args.idempotency then
  redis.call('HSET', args.idempotency.key, 'fingerprint', args.idempotency.fingerprint, 'id', args.id)
  redis.call('HSET', key, 'idempotency_key', args.idempotency.key)
end

if args.batch then
  local open = 0
  for _, id in ipairs(args.batch.members) do
    local job = load_job(id)
    redis.call('HSET', job.key, 'batches', (job.batches or '') .. ' ' .. args.id)
    if not ENDED[job.status] then open = open + 1 end
    if not is_settled(job) then redis.call('SADD', key .. ':unsettled', id) end
  end
  set_fields(key, args.batch.fields)
  set_fields(key, { created_ms = now, open = open, finished_ms = open == 0 and now or nil })
  if redis.call('EXISTS', key .. ':unsettled') == 0 then announce_settled(args.id, key) end
end
return reply({ id = args.id })
