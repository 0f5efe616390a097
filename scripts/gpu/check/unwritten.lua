--- Finds the entrants of a race that pass only because part of an output was right before they ran.
---
--- Work in place may leave elements alone too, and poison would spoil its input. So a run on poison counts
--- against an entrant only if all that it writes is still right: then it does not read the output.
local Trial = require "gpu.check.trial"
local diagnose = require "gpu.check.diagnose"
local native = require "gpu.native"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

local unwritten = {}

---@class gpu.Suspect An entrant that has passed its check.
---@field row gpu.Row
---@field run function
---@field kept table<string, gpu.Tensor> what `Trial:kept` said after that check

local FAULT = "%s: never written: %s; it was right before the race, and a rival writes all of it"
local DOUBT = "%s: never written, but right before the race: %s; if that is meant, set it in a `reset`"

--- Runs a suspect with one output poisoned.
---@return boolean whole whether it is right all the same
---@return string? where the elements that it leaves out, if nothing else is wrong
local function probe(trial, name, suspect)
  local data = trial:restore()
  local out, _ <close> = data[name], Trial.poisoning()
  local start <close> = out:clone()
  native.poison(out)
  if not pcall(suspect.run) then
    return false
  end
  local whole = trial:verify(data).status == "ok"
  if whole or not suspect.kept[name] then
    return whole
  end
  local left <close> = tensors.poisoned(out) * suspect.kept[name]
  out:copy(native.where(left, start, out))
  return false, tensors.count(left) > 0 and trial:verify(data).status == "ok" and diagnose.where(left) or nil
end

--- If no rival writes the whole output, the job may be to update a part of it.
local function judge_output(trial, name, suspects)
  local gaps, any_whole = {}, false
  for _, suspect in ipairs(suspects) do
    local whole, where = probe(trial, name, suspect)
    gaps[suspect.row], any_whole = where, any_whole or whole
  end
  for row, where in pairs(gaps) do
    if any_whole then
      row.status, row.message = "wrong", FAULT:format(name, where)
    elseif not row.check_warning then
      row.check_warning = DOUBT:format(name, where)
    end
  end
  trial:restore() -- or work in place would be timed on poison
end

--- Fails, or warns of, the rows of the suspects that leave part of an output unwritten.
---@param trial gpu.Trial
---@param suspects gpu.Suspect[]
function unwritten.judge(trial, suspects)
  local doubtful = {}
  for _, suspect in ipairs(suspects) do
    doubtful = tables.merge(doubtful, suspect.kept)
  end
  for _, name in ipairs(tables.sorted_keys(doubtful)) do
    judge_output(trial, name, suspects)
  end
end

return unwritten
