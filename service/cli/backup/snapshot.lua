-- Reads every key of an installation at one instant, in a form that any Redis or Valkey takes back.
-- KEYS[1] is the installation's key prefix. Gives {name, type, milliseconds to live, values} for each key.
local READ = {
  string = function(key) return { redis.call('GET', key) } end,
  hash = function(key) return redis.call('HGETALL', key) end,
  list = function(key) return redis.call('LRANGE', key, 0, -1) end,
  set = function(key) return redis.call('SMEMBERS', key) end,
  zset = function(key) return redis.call('ZRANGE', key, 0, -1, 'WITHSCORES') end,
  stream = function(key) return redis.call('XRANGE', key, '-', '+') end,
}

local entries, seen, cursor = {}, {}, '0'
repeat
  local page = redis.call('SCAN', cursor, 'MATCH', KEYS[1] .. '*', 'COUNT', 1000)
  cursor = page[1]
  for _, key in ipairs(page[2]) do
    local kind = redis.call('TYPE', key).ok
    if READ[kind] and not seen[key] then
      seen[key] = true
      entries[#entries + 1] = { key, kind, redis.call('PTTL', key), READ[kind](key) }
    end
  end
until cursor == '0'
return entries
