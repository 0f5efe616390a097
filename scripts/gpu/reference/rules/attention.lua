--- The rule of attention: its formula in traced ops, for a few queries at a time, so that the scores of a
--- long sequence are never all in memory.
local native = require "gpu.native"
local tables = require "gpu.tables"

local OVER_KEYS = {dim = 3, keepdim = true}

-- How many scores are worked on at once. Some 25 tensors of that size, in f64, may be alive together.
local MOST_SCORES_ON_CPU, MOST_SCORES_ON_GPU = 1 << 16, 1 << 24

local function positions(first, count, device)
  return native.arange(first, first + count - 1, {dtype = "i64", device = device})
end

--- The operands are head x position x channel. `first`, the place of q's first position, makes it causal.
local function attend(q, k, v, scale, first)
  local queries, keys = q.shape[2], k.shape[2]
  if first then
    keys = math.min(keys, first + queries - 1)
    k, v = k:narrow(2, 1, keys), v:narrow(2, 1, keys)
  end
  local scores = native.gemm(q, k:permute {1, 3, 2}) * scale
  if first then
    local seen = positions(first, queries, q.device):view {queries, 1}:ge(positions(1, keys, q.device))
    scores = native.where(seen, scores, -math.huge)
  end
  local weights = (scores - scores:max(OVER_KEYS)):exp()
  return native.gemm(weights / weights:sum(OVER_KEYS), v)
end

--- The same operands, and `out`, which is written in pieces.
local function attend_in_pieces(out, q, k, v, scale, causal)
  local heads, queries, keys = q.shape[1], q.shape[2], k.shape[2]
  local most = q.device:find("^cuda") and MOST_SCORES_ON_GPU or MOST_SCORES_ON_CPU
  local queries_at_once = math.min(math.max(most // keys, 1), queries)
  local heads_at_once = math.max(most // (keys * queries_at_once), 1)
  for head = 1, heads, heads_at_once do
    local these = {head, math.min(head + heads_at_once - 1, heads)}
    for first = 1, queries, queries_at_once do
      local piece = {these, {first, math.min(first + queries_at_once - 1, queries)}}
      native.scoped(function()
        out[piece] = attend(q[piece], k[{these}], v[{these}], scale, causal and first)
      end)
    end
  end
end

--- `t` with its batches and heads as one dimension, and each head repeated until there are `heads` a batch.
local function by_head(t, heads)
  local batch, own, length, channels = table.unpack(t.shape)
  return t:view {batch, own, 1, length, channels}:expand {batch, own, heads // own, length, channels}
    :reshape {batch * heads, length, channels}
end

local function attention(q, k, v, opts)
  local batch, heads, queries, channels = table.unpack(q.shape)
  local out = native.zeros({batch, heads, queries, v.shape[4]}, {device = q.device})
  if out:numel() > 0 and v:numel() > 0 then
    local scale = opts.scale or (1 / math.sqrt(math.max(channels, 1)))
    attend_in_pieces(out:view {batch * heads, queries, v.shape[4]}, by_head(q, heads), by_head(k, heads),
      by_head(v, heads), scale, opts.causal)
  end
  return opts.out and opts.out:copy(out) or out
end

local function own_arguments(q, k, v, opts, ...)
  if opts ~= nil and type(opts) ~= "table" then
    return q, k, v, opts, ...
  end
  return q, k, v, tables.merge(opts or {}, {impl = "reference"}), ...
end

--- The op runs only to check its arguments, so it must leave the reference's `out` alone.
local function call(op, q, k, v, opts, ...)
  local has_out = type(opts) == "table" and native.is_tensor(opts.out)
  return (op(q, k, v, has_out and tables.merge(opts, {out = opts.out:to("f64")}) or opts, ...))
end

---@type table<string, gpu.reference.Rule>
return {attention = {arguments = own_arguments, call = call, composite = attention}}
