--- More cases for data that no problem describes, as in a race over plain closures.
---
--- Such data may have a structure that right candidates count on: a range, an order, symmetry, zeros. So each
--- value is moved by one rising function that keeps the tensor's range, and even then a candidate is blamed
--- only for giving the old result, or for losing precision where its op is known.
local Stage = require "gpu.judge.stage"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local status = require "gpu.status"
local tensors = require "gpu.check.tensors"

local variations = {}

local ROOM = 8 -- free memory, in cases

local is_float = tensors.is_float

-- The arithmetic here is in f64, whose kernels the reference has compiled already.

--- Whether every element is a whole number.
---@param t gpu.Tensor
---@return boolean
function variations.are_whole(t)
  return native.scoped(function()
    local wide = t:to("f64")
    return tensors.count_changes(wide, wide // 1) == 0
  end)
end

--- Rounds to the 11 bits that TF32 has, by Veltkamp's splitting.
local function shortened(x)
  local scaled = x * (2 ^ 42 + 1)
  return scaled + (x + scaled * -1)
end

-- A short value times this has the low bits that TF32 loses most by, always on one side. Over a long sum such
-- errors add up, where those of random data would cancel.
local WITH_LOW_BITS = 1 + 0.99 * 2 ^ -12

--- `t` with other values, in f64; nil if its range is too wide for that. Whole and short values stay so.
local function moved(t)
  local old, survey = t:to("f64"), tensors.survey(t)
  local low, high = survey.least, survey.greatest
  if low == high or high - low == math.huge then
    return low == high and old * 0.5 or nil
  end
  local place = (old + -low) * (1 / (high - low))
  local new = (place * (place * 0.3 + 0.5) + 0.1) * (high - low) + low
  if variations.are_whole(old) then
    new = new // 1
  elseif t.dtype == "f32" then
    new = shortened(new) * (tensors.count_changes(old, shortened(old)) > 0 and WITH_LOW_BITS or 1)
  end
  local moves = (old / old):isfinite() -- false for zeros, infinities and NaN
  return native.where(moves, new:clamp(low, high), old)
end

--- The storages that every answer is known to be a built-in op of, in order; nil if that is not known.
---@param answers table
---@return integer[]? serials
function variations.operands(answers)
  local serials = {}
  for _, want in pairs(answers) do
    if not (expectation.is(want) and want.named) then
      return nil
    end
    for _, operand in ipairs(want.operands) do
      serials[#serials + 1] = not operand:is_freed() and native.storage(operand).serial or 0
    end
  end
  return serials
end

--- Integers may be indices or sizes, which it is not safe to change, unless they are a known op's operands.
local function may_move(slot, start, operands, in_place)
  if start == "poison" or slot.tensor:numel() == 0 or slot.tensor.dtype == "bool" then
    return false
  elseif slot.role ~= "input" then
    return slot.role == "output" and in_place and is_float(slot.tensor)
  end
  return is_float(slot.tensor) or slot.tensor.dtype == "i8" or operands[slot.serial] == true
end

--- Records the tensors as a case. The script's own `expect` may well refuse data that it did not make.
local function record(stage, fields)
  local made, case = pcall(stage.record, stage, fields)
  if made then
    return case
  elseif status.of_error(case) == "crash" then
    error(case, 0)
  end
end

local function moved_case(stage, operands, in_place)
  local changed = {}
  for _, slot in ipairs(stage.slots) do
    local start = stage.first.contents[slot]
    local new <close> = may_move(slot, start, operands, in_place) and native.scoped(moved, start) or nil
    if new and Stage.changes(slot.tensor:copy(new), start) > 0 then
      changed[slot.serial] = true
    end
  end
  return next(changed) and record(stage, {moved = changed, text = "new contents"}) or nil
end

local function has_no_negatives(slot, start)
  return slot.role == "input" and start ~= "poison" and is_float(start) and start:numel() > 1
    and tensors.survey(start).least >= 0 and not variations.are_whole(start)
end

--- A built-in op takes negative data, whatever the script drew. Of another answer that is not known.
local function add_negated_case(stage, operands)
  for _, slot in ipairs(stage.slots) do
    local may_negate = not operands or slot.serial == operands[1]
    if may_negate and has_no_negatives(slot, stage.first.contents[slot]) then
      if not operands then
        local note = "negative data, since %s has none; a gpu.problem draws them"
        return table.insert(stage.unchecked, note:format(slot.name))
      end
      stage:restore(stage.first)
      slot.tensor:copy(-slot.tensor)
      stage.others[1] = record(stage, {text = "negative data", earned = true})
      return
    end
  end
end

local function has_inputs(stage)
  for _, slot in ipairs(stage.slots) do
    if slot.role == "input" and stage.first.contents[slot] ~= "poison" then
      return true
    end
  end
  return false
end

--- Adds the cases to a stage that has its first, and notes what cannot be checked.
---@param stage gpu.Stage
---@param in_place boolean whether an output's first contents can be moved too
function variations.add(stage, in_place)
  if not stage:has_room(ROOM * stage:case_bytes()) then
    return table.insert(stage.unchecked, "other data, for want of memory")
  end
  local serials, operands = stage.answer and variations.operands(stage.first.answers), {}
  for _, serial in ipairs(serials or {}) do
    operands[serial] = true
  end
  stage:restore(stage.first)
  stage.second = moved_case(stage, operands, in_place)
  if not has_inputs(stage) then
    return
  elseif not stage.second then
    table.insert(stage.unchecked, "replay of an old result, since the inputs cannot safely be changed; a "
      .. "gpu.problem can draw others")
  elseif not stage.answer then
    table.insert(stage.unchecked, "results on other data, since the answer cannot be worked out again; "
      .. "gpu.reference.of and gpu.problem allow that")
  else
    add_negated_case(stage, serials)
  end
end

return variations
