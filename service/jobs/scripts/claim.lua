-- Starts an attempt, and gives the record and its journal.
-- args: id, generation, token, lock_key (BullMQ's), worker, free_slots
local job = load_job(args.id)
if not job or job.generation ~= args.generation then return reply({}) end
if job.status ~= 'queued' and job.status ~= 'in_progress' then return reply({}) end
-- A worker that froze between taking the delivery and this script must not take the job from its successor.
if redis.call('GET', args.lock_key) ~= args.token then return reply({}) end

if job.token ~= args.token then redis.call('HINCRBY', job.key, 'attempts', job.status == 'in_progress' and 1 or 0) end
if redis.call('HSETNX', job.key, 'started_ms', now) == 1 then redis.call('HSET', job.key, 'attempts', 1) end
set_fields(job.key, { token = args.token, worker = args.worker, seen_ms = now })
redis.call('ZREM', prefix .. 'outbox', outbox_entry(job))
leave_queue(job)
set_status(job, 'in_progress')
if job.streaming then
  redis.call('HDEL', job.key, 'streaming')
  append_event(job.id, '{"type":"reset"}')
end

local function read_hash(key)
  local flat, hash = redis.call('HGETALL', key), {}
  for i = 1, #flat, 2 do hash[flat[i]] = flat[i + 1] end
  return hash
end
return reply({ record = read_hash(job.key), journal = read_hash(job.key .. ':journal') })
