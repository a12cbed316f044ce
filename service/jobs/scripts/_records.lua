-- Prepended to every script: the job record and the state changes that several scripts share.
-- KEYS[1] is the installation's key prefix, and ARGV[1] the script's arguments as JSON.
local prefix = KEYS[1]
local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local MAX_EVENTS = 20000
local STARTED = '{"started":true}'
local ENDED = { completed = true, failed = true, cancelled = true }
local FIELDS = {
  'status', 'kind', 'queue', 'rank', 'sequence', 'parent', 'root', 'order_key', 'batches', 'generation',
  'token', 'callback_url', 'expires_ms', 'run_ms', 'seen_ms', 'streaming',
}

-- Outbox entries made by this script. The caller enqueues them; the sweeper does if the caller dies first.
local outgoing = {}

local function reply(result)
  return { cjson.encode(result), outgoing }
end

local function job_key(id) return prefix .. 'job:' .. id end
local function batch_key(id) return prefix .. 'batch:' .. id end
local function inbox_key(job) return prefix .. 'inbox:' .. job.order_key end

local function load_job(id)
  local values = redis.call('HMGET', job_key(id), unpack(FIELDS))
  if not values[1] then return nil end
  local job = { id = id, key = job_key(id) }
  for i, field in ipairs(FIELDS) do job[field] = values[i] or nil end
  return job
end

local function set_fields(key, fields)
  local flat = {}
  for field, value in pairs(fields) do
    flat[#flat + 1] = field
    flat[#flat + 1] = value
  end
  redis.call('HSET', key, unpack(flat))
end

local function apply(writes)
  for _, write in ipairs(writes or {}) do redis.call(unpack(write)) end
end

local function post(queue, rank, delivery)
  local entry = queue .. '|' .. rank .. '|' .. delivery
  redis.call('ZADD', prefix .. 'outbox', now, entry)
  outgoing[#outgoing + 1] = entry
end

-- Each dispatch is a new BullMQ job, so a delivery left over from an earlier one cannot claim the record.
local function dispatch(job)
  job.generation = redis.call('HINCRBY', job.key, 'generation', 1)
  redis.call('SADD', prefix .. 'jobs:dispatched', job.id)
  post(job.queue, job.rank, job.id .. '-' .. job.generation)
end

local function announce_settled(id, key)
  redis.call('PUBLISH', prefix .. 'settled', id)
  if redis.call('HEXISTS', key, 'callback_url') == 1 then
    post('callbacks', 0, id .. '-' .. redis.call('HINCRBY', key, 'callbacks', 1))
  end
end

local function append_event(id, event)
  redis.call('XADD', job_key(id) .. ':events', 'MAXLEN', '~', MAX_EVENTS, '*', 'event', event)
  redis.call('PUBLISH', prefix .. 'events:' .. id, '')
end

local function is_settled(job)
  if job.status == 'queued' and job.order_key then
    local holder = redis.call('LINDEX', inbox_key(job), 0)
    return holder and redis.call('HGET', job_key(holder), 'status') == 'requires_action'
  end
  return ENDED[job.status] or job.status == 'requires_action'
end

local function batches_of(job)
  return string.gmatch(job.batches or '', '%S+')
end

local function update_batches(job)
  for id in batches_of(job) do
    local unsettled = batch_key(id) .. ':unsettled'
    if not is_settled(job) then
      redis.call('SADD', unsettled, job.id)
    elseif redis.call('SREM', unsettled, job.id) == 1 and redis.call('EXISTS', unsettled) == 0 then
      announce_settled(id, batch_key(id))
    end
  end
end

-- When a key's holder parks or stops being parked, the jobs behind it become blocked or stop being so.
local function update_followers(job)
  if not job.order_key then return end
  for _, id in ipairs(redis.call('LRANGE', inbox_key(job), 0, -1)) do
    if id ~= job.id then
      local follower = load_job(id)
      update_batches(follower)
      if follower.parent then redis.call('PUBLISH', prefix .. 'settled', id) end
    end
  end
end

local function status_indexes(job)
  return { prefix .. 'jobs:status:' .. job.status, prefix .. 'jobs:kind:' .. job.kind .. ':status:' .. job.status }
end

local function set_status(job, status)
  if job.status == status then return end
  -- Lists show root jobs only.
  if job.status and not job.parent then
    for _, index in ipairs(status_indexes(job)) do redis.call('ZREM', index, job.id) end
  end
  job.status = status
  if not job.parent then
    for _, index in ipairs(status_indexes(job)) do redis.call('ZADD', index, job.sequence, job.id) end
  end
  redis.call('HSET', job.key, 'status', status)
  append_event(job.id, '{"type":"status","status":"' .. status .. '"}')
end

-- Adds the time since the attempt's last write to the job's running time.
local function count_running_time(job)
  job.run_ms = job.run_ms + now - job.seen_ms
  job.seen_ms = now
  redis.call('HSET', job.key, 'run_ms', job.run_ms, 'seen_ms', now)
end

-- From here on, no write of the current attempt counts.
local function revoke(job)
  if job.token then count_running_time(job) end
  job.token = nil
  redis.call('HDEL', job.key, 'token')
  redis.call('SREM', prefix .. 'jobs:dispatched', job.id)
end

-- The fence. Gives the job only to the attempt that holds it, and appends the events that came with the write.
local function fenced_job()
  local job = load_job(args.id)
  if not job or job.token ~= args.token then return nil end
  count_running_time(job)
  for _, event in ipairs(args.events) do
    append_event(job.id, event.json)
    if event.type == 'progress' and job.parent then append_event(job.root, event.json) end
    if event.type == 'text' or event.type == 'stdout' then redis.call('HSET', job.key, 'streaming', 1) end
  end
  if #args.events > 0 then redis.call('HSET', job.key, 'emitted', args.emitted) end
  return job
end

-- The one way that a job ends. `outcome` holds its status, and its output or error.
local function end_job(job, outcome)
  if ENDED[job.status] then return end
  local was_parked = job.status == 'requires_action'
  revoke(job)
  set_status(job, outcome.status)
  set_fields(job.key, { finished_ms = now, output = outcome.output, error = outcome.error })
  redis.call('HDEL', job.key, 'parked')
  if job.expires_ms then redis.call('ZREM', prefix .. 'jobs:deadlines', job.id) end
  if not job.parent then redis.call('ZADD', prefix .. 'jobs:finished', now, job.id) end

  for _, id in ipairs(redis.call('LRANGE', job.key .. ':children', 0, -1)) do
    end_job(load_job(id), { status = 'cancelled' })
  end

  if job.order_key then
    local held = redis.call('LINDEX', inbox_key(job), 0) == job.id
    redis.call('LREM', inbox_key(job), 1, job.id)
    local successor = held and redis.call('LINDEX', inbox_key(job), 0)
    if successor then dispatch(load_job(successor)) end
    if was_parked then update_followers(job) end
  end

  announce_settled(job.id, job.key)
  update_batches(job)
  for id in batches_of(job) do
    if redis.call('HINCRBY', batch_key(id), 'open', -1) == 0 then
      redis.call('HSET', batch_key(id), 'finished_ms', now)
      -- A batch that was already settled, by a parked job, has news too when that job is cancelled or expires.
      if was_parked then announce_settled(id, batch_key(id)) end
    end
  end
end

-- `draft` holds a new job's id, its record's fields and its kind's own writes.
local function create_job(draft)
  local key = job_key(draft.id)
  set_fields(key, draft.fields)
  local job = draft.fields
  job.id, job.key, job.sequence = draft.id, key, redis.call('INCR', prefix .. 'jobs:sequence')
  set_fields(key, { sequence = job.sequence, created_ms = now, attempts = 0, run_ms = 0, generation = 0 })
  if not job.parent then
    redis.call('ZADD', prefix .. 'jobs', job.sequence, job.id)
    redis.call('ZADD', prefix .. 'jobs:kind:' .. job.kind, job.sequence, job.id)
  end
  if job.expires_ms then redis.call('ZADD', prefix .. 'jobs:deadlines', job.expires_ms, job.id) end
  set_status(job, 'queued')
  apply(draft.writes)
  -- Only the head of an inbox is ever on a queue. Ending it dispatches the next.
  if not job.order_key or redis.call('RPUSH', inbox_key(job), job.id) == 1 then dispatch(job) end
end
