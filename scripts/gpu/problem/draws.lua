--- The kinds of data that the judge tries, and the `draw` that gives them to a problem's `setup`.
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"

local draws = {}

--- Without limits, integers lie from -128 to 127. In the large data they use nearly all of their bits.
---@class gpu.DrawLimits
---@field dtype? gpu.DType the problem's unless given
---@field min? number the least value
---@field max? number the greatest value

--- Gives a new tensor of the data that the judge is trying.
---@alias gpu.Draw fun(shape: integer[], opts?: gpu.DrawLimits): gpu.Tensor

---@class gpu.DrawKind
---@field name string
---@field text string how messages speak of it
---@field harsh? boolean it makes many problems badly conditioned, so a small miss is only a warning
---@field few_values? boolean its errors repeat from element to element, and do not average out
---@field model? table what the derived bounds may assume of it
---@field package floats fun(shape: integer[], opts: table, dtype: string, turn: integer): gpu.Tensor
---@field wide? boolean it spreads over all of a range that the problem gives

local CONSTANTS = {0.7, 0.1, 1 / 3, 0.9} -- none is a binary fraction, so every sum of them rounds

--- -3 to 3 without 0, so that every term counts.
local function small_integers(shape, opts)
  local drawn <close> = native.randint(-3, 2, shape, tables.merge(opts, {dtype = "f64"}))
  return native.where(drawn:eq(0), 3, drawn)
end

--- Zeros but at the first and the last index of each dimension.
local function edges(shape, opts)
  local drawn = native.randn(shape, opts)
  local inside = drawn
  for dim, size in ipairs(shape) do
    inside = size == 1 and inside or inside:narrow(dim, math.min(2, size + 1), math.max(size - 2, 0))
  end
  if drawn:numel() > 1 then
    inside:fill(0)
  end
  return drawn
end

local SPARSE_TERMS, DENSEST = 1024, 1 / 8

--- Zeros but for about a thousand values along the longest dimension, so that a lost stretch of a long sum
--- shows. Half lie at the same places in every tensor, so that products have terms too, and half do not.
local function sparse(shape, opts)
  local share = math.min(SPARSE_TERMS / 2 / math.max(1, table.unpack(shape)), DENSEST)
  local shared = tables.merge(opts, {generator = native.generator(#shape)})
  local chances <close> = native.rand(shape, opts):to("f64"):minimum(native.rand(shape, shared):to("f64"))
  return native.where(chances:gt(share), 0, native.randn(shape, opts):to("f64"))
end

local function normal(mean, deviation)
  return function(shape, opts)
    return native.empty(shape, {dtype = opts.dtype}):normal(mean, deviation, {generator = opts.generator,
      impl = opts.impl})
  end
end

local TINY_DEVIATIONS = {f16 = 2 ^ -6, e5m2 = 2 ^ -6, e4m3 = 2 ^ -3}

--- Small enough to tell a forgotten epsilon, and large enough for its square to be a normal number.
local function tiny(shape, opts, dtype)
  return normal(0, TINY_DEVIATIONS[dtype] or (2 ^ -20))(shape, opts)
end

local function constant(shape, opts, _, turn)
  return native.full(shape, CONSTANTS[(turn - 1) % #CONSTANTS + 1], {dtype = opts.dtype})
end

--- Every kind. The first whose answer is finite is the one that is timed.
---@type gpu.DrawKind[]
draws.KINDS = {
  {name = "normal", text = "normal data", floats = normal(0, 1), wide = true},
  {name = "positive", text = "positive data", wide = true, floats = function(shape, opts)
    return native.rand(shape, opts)
  end},
  {name = "integers", text = "small integers", floats = small_integers, few_values = true,
    model = {integers = true}},
  {name = "edges", text = "data that are nonzero only at the edges", floats = edges, few_values = true,
    model = {sparse = true}},
  {name = "sparse", text = "sparse data", floats = sparse, few_values = true, model = {sparse = true}},
  {name = "large", text = "large data", floats = normal(0, 100), harsh = true, wide = true},
  {name = "offset", text = "data offset from zero", floats = normal(-100, 1), harsh = true},
  {name = "tiny", text = "tiny data", floats = tiny, harsh = true},
  {name = "constant", text = "constant data", floats = constant, harsh = true, few_values = true},
}

--- Values beyond a single limit are reflected in it, which keeps their spread.
local function within(drawn, min, max)
  if min and max then
    return drawn:clamp(min, max)
  elseif min or max then
    return native.where(min and drawn:lt(min) or drawn:gt(max), 2 * (min or max) - drawn, drawn)
  end
  return drawn
end

local function floats(kind, shape, limits, source, turn)
  local opts = {dtype = limits.dtype == "f64" and "f64" or "f32", generator = source, impl = "philox"}
  local min, max = limits.min, limits.max
  if min and max and min < max and kind.wide then
    local drawn = native.empty(shape, {dtype = limits.dtype})
    return drawn:uniform(min, max, {generator = source, impl = "philox"})
  end
  local drawn = within(kind.floats(shape, opts, limits.dtype, turn), min, max)
  if limits.dtype == "e4m3" then -- large data would overflow it now and then
    drawn = drawn:clamp(native.dtype_info("e4m3").min, native.dtype_info("e4m3").max)
  end
  return drawn.dtype == limits.dtype and drawn or drawn:to(limits.dtype)
end

local USUAL_INTEGERS = 128

local function integers(kind, shape, limits, source)
  local info, opts = native.dtype_info(limits.dtype), {generator = source, impl = "philox"}
  if info.kind == "bool" then
    return native.empty(shape, {dtype = "bool"}):bernoulli(0.5, opts)
  end
  local is_large = kind.name == "large" and info.size > 1
  -- Two large signed values can still be added. Unsigned ones wrap round, which is well defined.
  local reach = is_large and 1 << math.min(8 * info.size - (info.min < 0 and 2 or 0), 62) or USUAL_INTEGERS
  local min = limits.min or math.max(info.min, math.min(limits.max or 0, 0) - reach)
  local max = limits.max or math.max(min, 0) + reach - 1
  max = (limits.max or info.max < 0) and max or math.min(max, info.max) -- a u64's greatest reads as -1
  local drawn = native.empty(shape, {dtype = limits.dtype})
  if kind.name == "constant" then
    return drawn:fill(min + (max - min) // 4 * 3)
  elseif kind.name == "offset" then
    max = min + (max - min) // 8
  elseif kind.name == "tiny" then
    min = max - math.min(max - min, 3) -- the top of a range of indices, with many repeats
  end
  return drawn:randint(min, max, opts)
end

local LIMIT_RULES = {dtype = {choices = native.dtypes}, min = {type = "number"}, max = {type = "number"}}

local function check_limits(given, dtype)
  local limits = options.check("draw", given, LIMIT_RULES)
  limits.dtype = limits.dtype or dtype()
  limits.is_float = native.dtype_info(limits.dtype).kind == "float"
  for _, name in ipairs(limits.is_float and {} or {"min", "max"}) do
    local what = ("option '%s', for %s,"):format(name, limits.dtype)
    limits[name] = limits[name] and options.argument("draw", what, limits[name], {type = "integer"})
  end
  if limits.min and limits.max and limits.min > limits.max then
    options.fail("draw: min is %s, which is above max, %s", limits.min, limits.max)
  end
  return limits
end

--- Gives the middle half of a tensor the values of another. A candidate that looks at an input's ends to see
--- whether it has changed is then caught.
local function renew_middle(drawn, other)
  local count = drawn:numel()
  local first, length = count // 4 + 1, count - 2 * (count // 4)
  drawn:view({count}):narrow(1, first, length):copy(other:view({count}):narrow(1, first, length))
  return drawn
end

--- A `draw` for one call of `setup`, and a function that says whether it has been used.
---@param kind gpu.DrawKind
---@param dtype fun(): gpu.DType gives the usual dtype
---@param seed integer
---@param renewal? integer a second seed, for the middle of each tensor
---@return gpu.Draw draw
---@return fun(): boolean was_used
function draws.new(kind, dtype, seed, renewal)
  local source, second, turn = native.generator(seed), renewal and native.generator(renewal), 0
  local function draw(shape, given)
    options.argument("draw", "the shape", shape, {type = "table"})
    local limits = check_limits(given, dtype)
    local make = limits.is_float and floats or integers
    turn = turn + 1
    local drawn = make(kind, shape, limits, source, turn)
    local other <close> = second and make(kind, shape, limits, second, turn + 1) or nil
    return other and renew_middle(drawn, other) or drawn
  end
  return draw, function() return turn > 0 end
end

return draws
