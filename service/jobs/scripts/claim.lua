-- Starts an attempt, and gives the record and its journal.
-- args: id, generation, token, lock_key (BullMQ's), worker, free_slots
local job = load_job(args.id)
if not job or job.generation ~= args.generation then return reply({}) end
if job.status ~= 'queued' and job.status ~= 'in_progress' then return reply({}) end
-- A worker that froze between taking the delivery and this script must not take the job from its successor.
if redis.call('GET', args.lock_key) ~= args.token then return reply({}) end

if job.status == 'in_progress' and job.token ~= args.token then redis.call('HINCRBY', job.key, 'attempts', 1) end
redis.call('ZREM', prefix .. 'outbox', outbox_entry(job))
leave_queue(job)
return reply(start_attempt(job, args))
