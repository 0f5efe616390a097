--- What is known of the tensors in one run of a reference. They are real f64 tensors. The variance of a
--- kernel's error in each element is kept as the shadow of their storage, and no shadow means exact.
local fp8 = require "gpu.reference.fp8"
local native = require "gpu.native"
local options = require "gpu.options"
local tensors = require "gpu.check.tensors"
local variance = require "gpu.reference.variance"

local is_float, is_tensor = variance.is_float, native.is_tensor

-- What a storage holds, from the most exact to the least.
local COUNTS = 1 -- integers that owe nothing to float data, such as indices: any kernel has them exactly
local WHOLE = 2 -- integers from float data, by ops that are exact on them
local REAL = 3

local MOST_READS = 16 -- more exact scalars than this are taken to feed arithmetic in Lua

---@class gpu.reference.Model What is allowed for.
---@field chain? number the most terms that one accumulator adds; 65536 unless given
---@field sparse? boolean the data are mostly zeros, and only other terms count
---@field integers? boolean all float inputs hold small integers
---@field exact? boolean whether sums of such integers must be exact; nil allows them 0.25
---@field slack? number multiplies the bounds

---@class gpu.reference.Note What is known of a storage.
---@field kind integer
---@field sure? boolean false or nil if it may hold fractions whatever its kind
---@field steps? boolean it holds integers that may be off by whole steps, and have no other error
---@field blind? integer
---@field dtype? string what the op that made it was told to store it as
---@field chain? gpu.reference.Chain
---@field rounded_to? string the fp8 dtype of the cast that made it. Its shadow's shadow then has the leeway

---@class gpu.reference.Trace
---@field model gpu.reference.Model
---@field dtype? string the coarsest float among the inputs that have been used; fp8 counts as bf16
---@field fp8? boolean whether any of them is fp8, or a value has been cast to it
---@field accumulator "f32"|"f64"
---@field operands gpu.Tensor[] the caller's tensors that have been used
---@field reads integer how many floats have been turned into Lua's; infinite once an inexact one has
---@field package first integer storages below this serial are the caller's
---@field package notes table<integer, gpu.reference.Note> by serial
---@field package seen table<string, boolean>
local Trace = {}
Trace.__index = Trace

local UNKNOWN = {kind = COUNTS}

---@param model gpu.reference.Model
---@param accumulator "f32"|"f64"
---@return gpu.reference.Trace
function Trace.new(model, accumulator)
  local marker <close> = native.empty({0}, {device = "cpu"})
  local self = {model = model, accumulator = accumulator, operands = {}, reads = 0, notes = {}, seen = {}}
  self.first = native.serial(marker)
  return setmetatable(self, Trace)
end

---@package
function Trace:is_callers(t)
  return native.serial(t) < self.first
end

---@package
---@return gpu.reference.Note
function Trace:note(t)
  return self.notes[native.serial(t)] or UNKNOWN
end

--- Counts one of the caller's tensors among the inputs.
---@package
function Trace:use(t)
  local serial, offset = native.serial(t)
  local key = table.concat({serial, offset, table.concat(t.shape, "x"), table.concat(t.strides, "x")}, " ")
  if self.seen[key] then
    return
  end
  self.seen[key], self.operands[#self.operands + 1] = true, t
  self.fp8 = self.fp8 or fp8.is(t.dtype)
  local dtype = fp8.is(t.dtype) and fp8.RESULT or t.dtype
  local epsilon = native.dtype_info(dtype).epsilon
  if epsilon and (not self.dtype or epsilon > native.dtype_info(self.dtype).epsilon) then
    self.dtype = dtype
    self.accumulator = t.dtype == "f64" and self.accumulator or "f32"
  end
end

--- A copy of an argument for the reference to work on, in f64 if it holds floats. Call it untraced.
---@param t gpu.Tensor
---@return gpu.Tensor
function Trace:admit(t)
  local copy = t:to(is_float(t.dtype) and "f64" or t.dtype)
  self:use(t)
  local kind = not is_float(t.dtype) and COUNTS or self.model.integers and WHOLE or REAL
  self.notes[native.serial(copy)] = {kind = kind, sure = kind == REAL}
  return copy
end

--- An op's argument, in f64 if it is a tensor of floats.
---@param x any
---@return any
function Trace:widen(x)
  if not is_tensor(x) or x:is_freed() then
    return x
  elseif self:is_callers(x) then
    self:use(x)
  end
  return is_float(x.dtype) and x.dtype ~= "f64" and x:to("f64") or x
end

---@param t gpu.Tensor
---@return gpu.Tensor?
function Trace:variance_of(t)
  return not self:is_callers(t) and native.shadow(t) or nil
end

---@package
function Trace:kind_of(x)
  if not is_tensor(x) then
    return type(x) == "number" and x % 1 ~= 0 and REAL or COUNTS
  end
  local note = self:note(x)
  local may_hold_fractions = note.kind < REAL and not note.sure and is_float(x.dtype)
  return may_hold_fractions and native.scoped(function() return tensors.largest(x % 1) end) > 0 and REAL
    or note.kind
end

--- Whether a result holds integers that a kernel's arithmetic gives exactly.
---@param t gpu.Tensor
---@return boolean
function Trace:is_whole(t)
  return self.model.integers == true and self:kind_of(t) < REAL
end

--- Whether all of these are integers, some of which may be off by whole steps.
---@param inputs any[]
---@return boolean
function Trace:in_steps(inputs)
  local others = {}
  for _, input in ipairs(inputs) do
    others[#others + 1] = not (is_tensor(input) and self:note(input).steps) and input or nil
  end
  for _, input in ipairs(#others < #inputs and others or {}) do
    if self:kind_of(input) ~= COUNTS then
      return false
    end
  end
  return #others < #inputs
end

--- Whether the arithmetic holds every integer up to the size of these.
---@param t gpu.Tensor
---@return boolean
function Trace:holds(t)
  return tensors.largest(t) < 1 / native.dtype_info(self.accumulator).epsilon
end

--- How many terms a sum that went into `t` could lack unnoticed.
---@param t gpu.Tensor
---@return integer?
function Trace:blindness(t)
  return self:note(t).blind
end

---@param t gpu.Tensor
---@return gpu.reference.Chain?
function Trace:chain_of(t)
  return self:note(t).chain
end

--- The dtype that a kernel is taken to store a float result in.
---@param t gpu.Tensor
---@return string
function Trace:stored_dtype(t)
  return self:note(t).rounded_to or self:note(t).dtype or self.dtype or "f32"
end

--- Notes that a new tensor is a cast to fp8, and how far a kernel that stores that cast may be from it.
---@param result gpu.Tensor
---@param dtype string
---@param leeway gpu.Tensor
function Trace:note_rounding(result, dtype, leeway)
  local shadow = native.shadow(result)
  if shadow then -- without one the cast is exact
    native.shadow(shadow, true):copy(leeway)
    self:note(result).rounded_to = dtype
  end
end

--- The dtype and the leeway that were noted for `t`, if any.
---@param t gpu.Tensor
---@return string?
---@return gpu.Tensor?
function Trace:rounding_of(t)
  local dtype = self:note(t).rounded_to
  return dtype, dtype and native.shadow(native.shadow(t) --[[@as gpu.Tensor]])
end

--- Whether a result may have errors that were made in Lua's numbers, where no trace follows them.
---@param t gpu.Tensor
---@return boolean
function Trace:has_lost_errors(t)
  return self.reads > (self:note(t).kind == COUNTS and 0 or MOST_READS) -- then all of it came through Lua
end

---@param t gpu.Tensor
function Trace:note_read(t)
  if self:is_callers(t) then
    self:use(t)
  end
  local v = self:variance_of(t)
  if v and variance.if_any(v) or is_float(t.dtype) and t:numel() > 1 then
    self.reads = math.huge
  elseif is_float(t.dtype) then
    self.reads = self.reads + t:numel()
  end
end

---@param out gpu.Tensor
function Trace:check_writable(out)
  if not out:is_freed() and self:is_callers(out) then
    options.fail("a reference may write only its arguments and tensors that it makes: clone this one first")
  end
end

--- What a storage that takes values from `sources` inherits from them.
---@package
function Trace:inherit(sources)
  local inherited = {kind = COUNTS}
  for _, source in ipairs(sources) do
    local note = is_tensor(source) and self:note(source) or UNKNOWN
    inherited.kind = math.max(inherited.kind, note.kind)
    inherited.blind = note.blind and math.max(note.blind, inherited.blind or 0) or inherited.blind
  end
  return inherited
end

---@param out gpu.Tensor
---@param source? gpu.Tensor
function Trace:note_write(out, source)
  local serial, _, size = native.serial(out)
  local note, kept = self:inherit {out, source}, self:chain_of(out)
  -- A note is of the whole storage, so a write to a small part says little about its sums.
  local written = source and 4 * source:numel() >= size and self:chain_of(source)
  note.chain = written and written.terms > (kept and kept.terms or 0) and written or kept
  self.notes[serial] = note
end

--- Gives a new tensor its variance. An infinity, such as a mask, is exact.
---@package
function Trace:attach(result, v, note)
  if v and is_float(result.dtype) then
    v = native.where(result:isfinite(), variance.as_tensor(v, result), 0)
  end
  if v and result:numel() > 0 and not native.adopt_shadow(result, v) then
    native.shadow(result, true):copy(v)
  end
  self.notes[native.serial(result)] = note
  return result
end

--- The same for integers, of any dtype, whose only errors are whole steps.
---@package
function Trace:attach_steps(result, v, note)
  v = v and variance.if_any(variance.as_tensor(v, result))
  local steps = v and {kind = REAL, steps = true, blind = note.blind}
  return self:attach(result, v, steps or {kind = COUNTS, sure = true})
end

--- Gives the new result of an op its variance.
---@param result gpu.Tensor
---@param v any
---@param inputs any[] the op's tensors and factors
---@param keeps? "whole"|"counts" which integers the op is exact on
---@param facts gpu.reference.Facts
---@return gpu.Tensor result
function Trace:compute(result, v, inputs, keeps, facts)
  local note = self:inherit(inputs)
  if not is_float(result.dtype) then
    return self:attach_steps(result, v, note)
  end
  local kept = keeps == "whole" and WHOLE or keeps == "counts" and COUNTS or 0
  for _, input in ipairs(inputs) do
    note.kind = note.kind > kept and REAL or math.max(note.kind, self:kind_of(input))
  end
  if note.kind > kept or not self:holds(facts.peak and facts.peak() or result) then
    note.kind = REAL
  end
  if facts.steps and note.kind > COUNTS then
    return self:attach_steps(result, v, note)
  end
  note.sure, note.blind = true, note.kind > COUNTS and math.max(note.blind or 0, facts.blind or 0) or nil
  note.chain, note.dtype = note.kind > COUNTS and facts.chain or nil, facts.dtype
  return self:attach(result, note.kind > COUNTS and v or nil, note)
end

--- Gives a new copy or cast of `source` its variance. Integers stay exact in it up to `largest_whole`.
---@param result gpu.Tensor
---@param v? gpu.Tensor
---@param source gpu.Tensor
---@param largest_whole? number
---@return gpu.Tensor result
function Trace:derive(result, v, source, largest_whole)
  local note = self:inherit {source}
  local stays_whole = self:note(source).steps and is_float(result.dtype)
    and tensors.largest(result) <= (largest_whole or math.huge)
  if stays_whole or not is_float(result.dtype) then
    return self:attach_steps(result, v, note)
  end
  note.chain = self:chain_of(source)
  local is_rounded = v and largest_whole and note.kind < REAL
  if is_rounded and (self:kind_of(source) == REAL or tensors.largest(result) > largest_whole) then
    note.kind = REAL
  end
  return self:attach(result, v, note)
end

return Trace
