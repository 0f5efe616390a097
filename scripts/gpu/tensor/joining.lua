--- Ops that put a new tensor together from pieces of others. They are only copies, so they need no kernels,
--- and a traced reference carries its errors through them by itself.
local arguments = require "gpu.tensor.arguments"
local format = require "gpu.format"
local native = require "gpu.native"
local options = require "gpu.options"

local joining = {}

---@class gpu.Tensor
local Tensor = native.tensor_metatable.__methods

---@class gpu.PadOptions
---@field mode? "constant"|"reflect"|"replicate"|"circular" "constant" unless given
---@field value? number|boolean what "constant" pads with; 0 unless given

local INTEGER = {type = "integer"}
local AMOUNT = {type = "integer", min = -2 ^ 53, max = 2 ^ 53}
local PAD_RULES = {
  mode = {choices = {"constant", "reflect", "replicate", "circular"}, default = "constant"},
  value = {type = "number|boolean"},
}

local function like(t)
  return {dtype = t.dtype, device = t.device}
end

--- In a reference, all floats count as f64.
local function dtype_of(t)
  return native.is_tracing() and native.dtype_info(t.dtype).kind == "float" and "f64" or t.dtype
end

local function check_tensors(caller, given)
  local tensors = arguments.list(caller, "the list", given, {type = "tensor"})
  local first = tensors[1] or options.fail("%s: the list is empty", caller)
  for i, t in ipairs(tensors) do
    arguments.tensor(caller, ("tensor %d"):format(i), t)
    if dtype_of(t) ~= dtype_of(first) or t.device ~= first.device then
      options.fail("%s: tensor 1 is %s on %s and tensor %d is %s on %s: convert one with :to", caller,
        first.dtype, first.device, i, t.dtype, t.device)
    end
  end
  return tensors
end

--- Refuses shapes that differ, except along `dim` if there is one.
local function check_shapes(caller, tensors, dim)
  local first = tensors[1].shape
  for i, t in ipairs(tensors) do
    local shape = t.shape
    local agrees = #shape == #first
    for d, size in ipairs(shape) do
      agrees = agrees and (d == dim or size == first[d])
    end
    if not agrees then
      options.fail("%s: tensor 1 is %s and tensor %d is %s: sizes %s", caller, format.shape(first), i,
        format.shape(shape), dim and "may differ only in dimension " .. dim or "must be the same")
    end
  end
end

local function join(tensors, dim)
  local shape = tensors[1].shape
  for i = 2, #tensors do
    shape[dim] = shape[dim] + tensors[i].shape[dim]
  end
  local out, at = native.empty(shape, like(tensors[1])), 1
  for _, t in ipairs(tensors) do
    out:narrow(dim, at, t.shape[dim]):copy(t)
    at = at + t.shape[dim]
  end
  return out
end

--- Concatenates tensors along one of their dimensions. All their other sizes must agree.
---
---     local a, b = gpu.zeros {2, 3}, gpu.ones {2, 3}
---     print(gpu.cat({a, b}, 2).shape, gpu.stack({a, b}).shape)
---@param tensors gpu.Tensor[] of one dtype, on one device
---@param dim? integer 1 unless given
---@return gpu.Tensor
function joining.cat(tensors, dim)
  tensors = check_tensors("cat", tensors)
  dim = arguments.dim("cat", dim == nil and 1 or dim, #tensors[1].shape)
  check_shapes("cat", tensors, dim)
  return (join(tensors, dim))
end

--- Joins tensors of one shape along a new dimension, which is dimension `dim` of the result.
---@param tensors gpu.Tensor[] of one dtype, on one device
---@param dim? integer 1 unless given
---@return gpu.Tensor
function joining.stack(tensors, dim)
  tensors = check_tensors("stack", tensors)
  dim = arguments.dim("stack", dim == nil and 1 or dim, #tensors[1].shape + 1)
  check_shapes("stack", tensors)
  for i, t in ipairs(tensors) do
    tensors[i] = t:unsqueeze(dim)
  end
  return (join(tensors, dim))
end

local function rolled(t, shift, dim)
  local size = t.shape[dim]
  local wrapped = size > 0 and shift % size or 0
  return (join({t:narrow(dim, size - wrapped + 1, wrapped), t:narrow(dim, 1, size - wrapped)}, dim))
end

--- A copy with the elements moved `shifts` places up along `dims`. Those that fall off the end come in at the
--- start. With no `dims`, the tensor is rolled as if it were flat.
---
---     local t = gpu.arange(1, 6):view {2, 3}
---     print(t:roll(1, 2), t:roll({1, -1}, {1, 2}))
---@param shifts integer|integer[]
---@param dims? integer|integer[] one for each shift
---@return gpu.Tensor
function Tensor:roll(shifts, dims)
  local shape = arguments.self("roll", self)
  local t, along = dims == nil and self:flatten() or self, dims == nil and 1 or dims
  shifts = arguments.list("roll", "shifts", type(shifts) == "table" and shifts or {shifts}, INTEGER)
  along = arguments.list("roll", "dims", type(along) == "table" and along or {along}, INTEGER)
  if #shifts ~= #along or #shifts == 0 then
    options.fail("roll: each shift needs one dimension, got %d and %d", #shifts, dims and #along or 0)
  end
  for i, shift in ipairs(shifts) do
    t = rolled(t, shift, arguments.dim("roll", along[i], #t.shape))
  end
  return t:view(shape)
end

local function pad_with_constant(t, amounts, value)
  local shape, corner = t.shape, {}
  for i = 1, #amounts, 2 do
    local dim, before, after = #shape - i // 2, amounts[i], amounts[i + 1]
    local kept = shape[dim] + math.min(before, 0) + math.min(after, 0)
    if kept < 0 then
      options.fail("pad: dimension %d has size %d, too few for amounts of %d and %d", dim, shape[dim], before,
        after)
    end
    t = t:narrow(dim, 1 - math.min(before, 0), kept)
    shape[dim], corner[dim] = shape[dim] + before + after, 1 + math.max(before, 0)
  end
  local out = native.full(shape, value, like(t))
  local inside = out
  for dim, first in pairs(corner) do
    inside = inside:narrow(dim, first, t.shape[dim])
  end
  inside:copy(t)
  return out
end

--- The `count` elements that a mode puts before the start of a dimension, or after its end.
local function margin(t, dim, count, mode, is_after)
  local shape = t.shape
  local size = shape[dim]
  local most = mode == "circular" and size or mode == "reflect" and size - 1 or size > 0 and AMOUNT.max or 0
  if count == 0 then
    return t:narrow(dim, 1, 0)
  elseif count < 0 or count > most then
    options.fail("pad: mode '%s' pads dimension %d, of size %d, by 0 to %d, got %d", mode, dim, size,
      math.max(most, 0), count)
  elseif mode == "circular" then
    return t:narrow(dim, is_after and 1 or -count, count)
  elseif mode == "reflect" then
    return t:narrow(dim, is_after and -count - 1 or 2, count):flip(dim)
  end
  shape[dim] = count
  return t:narrow(dim, is_after and -1 or 1, 1):expand(shape)
end

--- A padded copy. `amounts` has a pair (before, after) for the last dimension, then one for the dimension
--- before it, and so on. With a constant, a negative amount crops. "reflect" does not repeat the edge.
---
---     local t = gpu.arange(1, 6):view {2, 3}
---     print(t:pad({1, 1, 0, 2}, {value = -1}), t:pad({2, 0}, "reflect"))
---@param amounts integer[]
---@param opts? gpu.PadOptions|string|number the options, or only the mode, or only the value
---@param value? number|boolean the value, after a mode
---@return gpu.Tensor
function Tensor:pad(amounts, opts, value)
  local rank, t = #arguments.self("pad", self), self
  amounts = arguments.list("pad", "amounts", amounts, AMOUNT)
  if #amounts % 2 == 1 or #amounts > 2 * rank then
    options.fail("pad: amounts must be pairs, at most one for each of %d dimensions, got %d numbers", rank,
      #amounts)
  end
  local given = type(opts) == "string" and {mode = opts} or type(opts) == "number" and {value = opts} or opts
  local how = options.check("pad", given --[[@as table]], PAD_RULES)
  if value ~= nil and how.value ~= nil then
    options.fail("pad: the value is given twice")
  elseif value ~= nil then
    how.value = value
  end
  if how.mode == "constant" or #amounts == 0 then
    return (pad_with_constant(t, amounts, how.value or 0))
  elseif how.value ~= nil then
    options.fail("pad: mode '%s' takes no value", how.mode)
  end
  for i = 1, #amounts, 2 do
    local dim = rank - i // 2
    t = join({margin(t, dim, amounts[i], how.mode), t, margin(t, dim, amounts[i + 1], how.mode, true)}, dim)
  end
  return t
end

return joining
