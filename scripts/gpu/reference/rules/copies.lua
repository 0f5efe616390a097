--- The rules of ops that move, cast, write and read values. Views need none: they see the same shadow.
local fp8 = require "gpu.reference.fp8"
local native = require "gpu.native"
local options = require "gpu.options"
local variance = require "gpu.reference.variance"

local methods = native.tensor_metatable.__methods

local BEFORE_FP8 = 2 * native.dtype_info("bf16").epsilon -- a kernel may round twice to 16 bits on the way

--- clone and its like, which do to the shadow what they do to the values.
local function rearrange(trace, op, source, ...)
  local x = trace:widen(source)
  local result = op(x, ...)
  if native.serial(result) ~= native.serial(x) then
    local v = trace:variance_of(x)
    trace:derive(result, v and op(v, ...), x)
    local dtype, leeway = trace:rounding_of(x)
    if dtype then
      trace:note_rounding(result, dtype, op(leeway, ...))
    end
  end
  return result
end

--- The variance of `x` cast to the integer or bool `dtype`: a step wherever its reach spans one.
local function truncated(x, v, dtype, in_steps)
  if in_steps then
    return dtype == "bool" and v:minimum(variance.STEP ^ -2) or v
  end
  local reach = v:sqrt() * variance.WORST
  if dtype == "bool" then
    return variance.of_gap(native.where(x:abs():gt(reach), 0, v:ne(0):to("f64")))
  end
  local gap = (x + reach):to("i64"):to("f64") - (x - reach):to("i64"):to("f64")
  return variance.of_gap(native.where(reach:isfinite(), gap, math.huge))
end

--- How far from `rounded` a kernel's cast of `x` to the fp8 `dtype` may land. That is 0 except near a tie.
local function fp8_leeway(x, v, rounded, dtype)
  local reach = variance.sum(x:abs() * BEFORE_FP8, v and v:sqrt() * variance.WORST)
  local above, below = (x + reach):to(dtype):to("f64"), (x - reach):to(dtype):to("f64")
  local leeway = (above - rounded):maximum(rounded - below)
  return native.where(leeway:isfinite(), leeway, math.huge)
end

--- A cast to a narrower float declares a rounding: the values are rounded, but stay in f64.
local function cast(trace, op, source, ...)
  local x = trace:widen(source)
  local result = op(x, ...)
  local dtype, v = result.dtype, trace:variance_of(x)
  local moved = x.device == result.device and x or x:to(result.device)
  local leeway
  v = v and v:to(result.device)
  if not variance.is_float(dtype) then
    return trace:derive(result, v and truncated(moved, v, dtype, trace:in_steps {x}), x)
  elseif dtype ~= "f64" then
    result, trace.fp8 = result:to("f64"), trace.fp8 or fp8.is(dtype)
    local unrounded = moved:to("f64")
    leeway = fp8.is(dtype) and fp8_leeway(unrounded, v, result, dtype)
    local same = result:eq(unrounded)
    local own = native.where(v and same * v:eq(0) or same, 0, variance.storing(unrounded, dtype))
    v = v and v + own or variance.if_any(own)
  end
  trace:derive(result, v, x, 1 / native.dtype_info(dtype).epsilon)
  if leeway then
    trace:note_rounding(result, dtype, leeway)
  end
  return result
end

--- Writes `source`, a tensor or Lua values, with `put(target, source)`: to `out`, and then to its shadow.
local function write(trace, out, source, put)
  if not native.is_tensor(out) then
    return put(out, source)
  end
  trace:check_writable(out)
  local is_tensor = native.is_tensor(source)
  local x = trace:widen(source)
  if is_tensor and not variance.is_float(out.dtype) and x.dtype ~= out.dtype then
    x = cast(trace, methods.to, x, out.dtype)
  end
  put(out, x)
  local v = is_tensor and trace:variance_of(x)
  local shadow = native.shadow(out, v and true)
  if shadow then
    put(shadow, v or 0)
  end
  trace:note_write(out, is_tensor and x or nil)
  return out
end

local function copy(trace, op, out, source, ...)
  local rest = table.pack(...)
  return write(trace, out, source, function(target, from)
    return from == 0 and target ~= out and target:fill(0) or op(target, from, table.unpack(rest, 1, rest.n))
  end)
end

local function assign(trace, op, out, key, source)
  write(trace, out, source, function(target, from)
    op(target, key, from)
  end)
end

--- Random numbers are drawn in the dtype that was asked for, so that they are those of a kernel's test.
local function draw(_, op, ...)
  return (op(...):to("f64"))
end

local function bitcast(_, op, x, ...)
  if native.is_tensor(x) and x.dtype == "f64" then
    options.fail("bitcast: a reference has its floats in f64, so their bits are not a kernel's")
  end
  return (op(x, ...))
end

local function read(trace, _, x)
  trace:note_read(x)
end

---@type table<string, gpu.reference.Rule>
return {
  clone = {run = rearrange},
  contiguous = {run = rearrange},
  channels_last = {run = rearrange},
  reshape = {run = rearrange},
  flatten = {run = rearrange},
  flip = {run = rearrange},
  to = {run = cast},
  tensor = {run = cast},
  copy = {run = copy},
  fill = {run = copy},
  index = {run = assign},
  rand = {run = draw},
  randn = {run = draw},
  bitcast = {run = bitcast},
  read = {run = read},
}
