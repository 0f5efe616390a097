--- Judges a call on data that gpu.judge.variations has moved, which a right candidate need not get right.
local experiments = require "gpu.judge.experiments"
local native = require "gpu.native"
local outputs = require "gpu.judge.outputs"
local tensors = require "gpu.check.tensors"
local variations = require "gpu.judge.variations"

local moved = {}

--- Whether results that stayed the same on other inputs must have been kept. A mask, a sign or an index need
--- not change with them.
local function should_have_changed(calls, case)
  local whole_inputs = true
  for _, slot in ipairs(calls.stage.slots) do
    if slot.role == "input" and calls.uses[slot.serial] and case.contents[slot] ~= "poison" then
      if not tensors.is_float(slot.tensor) and not case.moved[slot.serial] then
        return false
      end
      whole_inputs = whole_inputs and variations.are_whole(slot.tensor)
    end
  end
  for _, got in pairs(calls.results) do
    local is_numeric = native.is_tensor(got) and got:numel() > 0 and got.dtype ~= "bool"
    if is_numeric and (whole_inputs or not variations.are_whole(got)) then
      local plain = got:eq(0) + got:eq(got:min(tensors.own(got))) + got:eq(got:max(tensors.own(got)))
      if tensors.count(plain) < got:numel() or got:numel() <= 2 and not whole_inputs then
        return true
      end
    end
  end
  return false
end

--- Whether the candidate uses any input that was moved, and whether those are just its answer's operands.
local function use_of_moved(calls, case)
  local serials, operands = calls.stage.answer and variations.operands(calls.stage.first.answers), {}
  local any, faithful = false, serials and true or false
  for _, serial in ipairs(serials or {}) do
    operands[serial], faithful = true, faithful and calls.uses[serial] == true
  end
  for _, slot in ipairs(calls.stage.slots) do
    if case.moved[slot.serial] and calls.uses[slot.serial] and (slot.role == "input" or case.answers) then
      any, faithful = true, faithful and (operands[slot.serial] or slot.role == "output")
    end
  end
  return any, faithful
end

--- With no answer for the moved data, only the very same result tells anything.
local function replays(calls, case)
  for name, got in pairs(calls.results) do
    if not outputs.identical(got, calls.accepted[calls.stage.first][name]) then
      return false
    end
  end
  return should_have_changed(calls, case)
end

--- Judges the latest call.
---@param calls gpu.Calls
---@param case gpu.Case
---@return gpu.Verdict? fault
---@return "faithfully"|"loosely"|nil follows if it was right; faithfully if it uses its answer's operands
function moved.verify(calls, case)
  local uses_moved, faithful = use_of_moved(calls, case)
  if calls.stage:stray_write() or not uses_moved then
    return nil
  elseif not case.answers then
    return replays(calls, case) and {kind = "stale", message = experiments.REPLAYS} or nil
  end
  local finding = calls:compare(case)
  if finding.ok then
    return nil, faithful and "faithfully" or "loosely"
  elseif experiments.repeats(calls, calls.results, calls.stage.first) then
    return {kind = "stale", message = experiments.REPLAYS .. "\n" .. finding.message}
  elseif experiments.is_partly_old(calls, finding) then
    local needs_old = calls:passes(case)
    local sentence = needs_old and experiments.READS_OUT or experiments.PARTLY_OLD
    return {kind = needs_old and "reads out" or "stale", message = sentence .. "\n" .. finding.message}
  elseif faithful and experiments.is_race(calls, case, finding) then
    return {kind = "race", operand = finding.name, message = experiments.VARIES .. "\n" .. finding.message}
  elseif faithful and outputs.nearly_right(finding) then
    local sentence = "on data that use all their digits, " .. experiments.imprecision(finding, case)
    return {kind = "precision", operand = finding.name, message = sentence .. "\n" .. finding.message}
  end
end

return moved
