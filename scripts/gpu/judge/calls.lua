--- Calls one candidate on a stage: gives it a case, keeps its `d`, and collects what it computed.
local Stage = require "gpu.judge.stage"
local interrupt = require "gpu.interrupt"
local native = require "gpu.native"
local outputs = require "gpu.judge.outputs"
local status = require "gpu.status"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

--- Code that tries a problem. Its functions get `d`.
---@class gpu.Candidate
---@field run fun(d: table)
---@field prepare? fun(d: table) untimed, whenever the inputs have changed; what it adds to `d` is its own
---@field reset? fun(d: table) untimed, before every call
---@field p? table what predicates get after `d`; without it they get the output alone
---@field may_write? table<gpu.Slot, true> inputs of others that are its workspace
---@field may_replace? boolean it is a baseline, which may put tensors of its own in place of the outputs
---@field uses? table<integer, true> storages that it is known to use
---@field proven? boolean it has been right on the first case before
---@field notice? fun(doing: "run"|"the check") hears what is about to happen, to keep a time-out

--- An output that a candidate is handed, with what it starts with.
---@class gpu.Target
---@field tensor gpu.Tensor
---@field start gpu.Tensor|"poison"

---@class gpu.Calls
---@field stage gpu.Stage
---@field candidate gpu.Candidate
---@field case gpu.Case the one that is loaded
---@field results table by output: what the latest call left
---@field targets gpu.Target[]
---@field uses table<integer, true> the storages that its first call used
---@field prepares_outputs? boolean whether `prepare` makes or changes an output
---@field accepted table<gpu.Case, table> copies of results, where there is no answer to compare others with
---@field private d table
---@field private fields table what `d` held before the first call
---@field private newest integer the serial of the last storage that is not of `run`'s making
---@field private watching boolean
local Calls = {}
Calls.__index = Calls

--- Gives the stage's tensors their first contents.
---@param stage gpu.Stage
---@param candidate gpu.Candidate
---@return gpu.Calls
function Calls.new(stage, candidate)
  stage:restore(stage.first)
  local fields = {stage = stage, candidate = candidate, results = {}, accepted = {}, d = {}, fields = {}}
  fields.uses = tables.merge(candidate.uses or {})
  fields.watching = stage.second and stage.second.moved ~= nil
  return setmetatable(fields, Calls)
end

--- Tells whoever keeps the time-out.
---@param doing "run"|"the check"
function Calls:notice(doing)
  if self.candidate.notice then
    self.candidate.notice(doing)
  end
end

--- Calls one of the candidate's functions, if it has it, outside any timed span.
---@private
function Calls:invoke(fn)
  if not fn then
    return
  end
  self:notice("run")
  local _ <close> = Stage.poisoning()
  if not self.watching then
    return (fn(self.d))
  end
  for _, use in ipairs(native.watch(function() fn(self.d) end)) do
    self.uses[use.serial] = true
  end
end

--- The outputs as the case and `prepare` have left them.
---@private
function Calls:find_targets(case)
  local targets, handed = {}, {}
  for _, slot in ipairs(self.stage.slots) do
    if slot.role == "output" then
      local start = case.contents[slot]
      if self.prepares_outputs == nil and self.candidate.prepare then
        self.prepares_outputs = Stage.changes(slot.tensor, start) > 0 or nil
      end
      targets[#targets + 1], handed[slot.whole] = {tensor = slot.tensor, start = start}, true
    end
  end
  for name in pairs(case.answers or {}) do
    if native.is_tensor(self.d[name]) and not handed[self.d[name]] then
      targets[#targets + 1], self.prepares_outputs = {tensor = Stage.writable(self.d[name])}, true
    end
  end
  self.prepares_outputs = self.prepares_outputs or false
  for _, target in ipairs(self.prepares_outputs and targets or {}) do
    target.start = Stage.snapshot(target.tensor)
  end
  return targets
end

--- Makes `d` for a case. What `run` has added to it stays, or a result kept there would go unnoticed.
---@private
function Calls:prepare(case, keep_outputs)
  local stage, added = self.stage, {}
  for key, value in pairs(self.d) do
    added[key] = self.fields[key] == nil and not (stage.first.answers or {})[key] and value or nil
  end
  self.d = tables.merge(stage.data, case.values)
  if self.candidate.prepare then
    if stage.prepared_for ~= self then
      stage:load(stage.first, "scratch") -- a rival may have put its own values in a workspace
    end
    if not keep_outputs then
      stage:load(case, "output")
    end
    stage.prepared_for = self
    self:invoke(self.candidate.prepare)
  end
  self.targets, self.newest = self:find_targets(case), native.newest_storage()
  self.fields, self.d = self.d, tables.merge(added, self.d)
end

--- Makes ready for a case, but for loading its inputs.
---@param case gpu.Case
---@param keep_outputs? boolean
function Calls:enter(case, keep_outputs)
  if case ~= self.case or self.candidate.prepare and self.stage.prepared_for ~= self then
    self:prepare(case, keep_outputs)
  end
  self.case = case
end

--- Whether the latest results are tensors of the candidate's own making, or no tensors at all.
---@return boolean
function Calls:makes_outputs()
  for _, got in pairs(self.results) do
    if not native.is_tensor(got) or got:is_freed() or native.storage(got).serial > self.newest then
      return true
    end
  end
  return false
end

--- Whether no output differs from what it started with.
---@return boolean
function Calls:left_untouched()
  for _, target in ipairs(self.targets) do
    if Stage.changes(target.tensor, target.start) > 0 then
      return false
    end
  end
  return #self.targets > 0 and not self:makes_outputs()
end

--- Gives the outputs their start. One that the candidate made is poisoned: its memory may be reused.
---@param fill? number what the outputs get instead
function Calls:rewind(fill)
  for _, got in pairs(self.results) do
    if native.is_tensor(got) and not got:is_freed() and native.storage(got).serial > self.newest then
      native.poison(Stage.writable(got))
    end
  end
  for key, value in pairs(self.fields) do
    self.d[key] = native.is_tensor(value) and value or self.d[key]
  end
  for _, target in ipairs(self.targets) do
    if fill and target.tensor.dtype == "bool" then
      target.tensor:fill(fill ~= 0)
    elseif fill then
      target.tensor:fill(fill)
    else
      Stage.put(target.tensor, target.start)
    end
  end
end

local LARGE_OUTPUT, POISONED_PART = 8 << 20, 32 -- bytes; one part in so many

--- `rewind`, between a call that warms the cache and a timed one. Poisoning all of a large output would fill
--- L2 with dirty lines, which the timed call would pay for.
function Calls:rewind_lightly()
  local target = #self.targets == 1 and self.targets[1].start == "poison" and self.targets[1].tensor
  if not target or tensors.bytes(target) < LARGE_OUTPUT or self:makes_outputs() then
    return self:rewind()
  end
  local length = target.shape[1]
  native.poison(target:narrow(1, length // 2 + 1, (length + POISONED_PART - 1) // POISONED_PART))
end

--- Notes what `d` holds under the outputs' names.
function Calls:collect()
  for name in pairs(self.stage.first.answers or {}) do
    self.results[name] = self.d[name]
  end
end

--- The candidate's `reset` and `run`, as they are timed.
---@return function? reset
---@return function run
function Calls:bare()
  local candidate = self.candidate
  return candidate.reset and function() candidate.reset(self.d) end, function() candidate.run(self.d) end
end

--- All that comes before `run`.
---@param case gpu.Case
---@param outputs_hold? "old"|number what the last call left, or one value; their start unless given
function Calls:get_ready(case, outputs_hold)
  self.stage:load(case, "input")
  self:enter(case, outputs_hold == "old")
  if outputs_hold ~= "old" then
    self:rewind(outputs_hold --[[@as number?]])
  end
  self:invoke(self.candidate.reset)
end

--- Calls `run`, and waits for it.
function Calls:run()
  self:invoke(self.candidate.run)
  self.watching = false
  native.sync()
  self:collect()
  self:notice("the check")
end

--- One call on a case, for an experiment or on data that the candidate may refuse.
---@param case gpu.Case
---@param outputs_hold? "old"|number
---@return boolean ran false if it raised an error; one that ends the context is passed on
function Calls:attempt(case, outputs_hold)
  local ran, problem = pcall(function()
    self:get_ready(case, outputs_hold)
    self:run()
  end)
  if not ran and (status.of_error(problem) == "crash" or interrupt.requested()) then
    error(problem, 0)
  end
  return ran
end

--- Compares the latest results with some answers.
---@param case gpu.Case
---@param answers? table in place of the case's
---@return gpu.Finding
function Calls:compare(case, answers)
  local accepted = not answers and self.accepted[case] or nil
  answers = answers or case.answers or {}
  if self.candidate.p then
    return outputs.compare(self.results, answers, accepted, self.d, self.candidate.p)
  end
  return outputs.compare(self.results, answers, accepted)
end

--- Whether a call on a case gives the right results.
---@param case gpu.Case
---@param outputs_hold? "old"|number
---@return boolean
function Calls:passes(case, outputs_hold)
  return self:attempt(case, outputs_hold) and self:compare(case).ok
end

--- Whether every output starts with poison.
---@return boolean
function Calls:starts_poisoned()
  for _, target in ipairs(self.targets) do
    if target.start ~= "poison" then
      return false
    end
  end
  return true
end

--- Whether a call may find in its outputs what the last one left there.
---@return boolean
function Calls:may_keep_outputs()
  return self:starts_poisoned() and not self.prepares_outputs
end

--- The verdict on a tensor that has been freed, or on an output that has been replaced, if there is one.
---@private
---@return gpu.Verdict?
function Calls:misuse()
  for _, slot in ipairs(self.stage.declared and self.stage.slots or {}) do
    local name = slot.name
    local must_stay = slot.role == "output" and not self.candidate.may_replace and self.fields[name]
    if slot.tensor:is_freed() then
      return {kind = "modified input", operand = name, message = name .. ": it was freed"}
    elseif must_stay and not rawequal(self.d[name], self.fields[name]) then
      local message = "%s: d.%s was replaced and not written; write into it, as with d.%s:copy(...)"
      return {kind = "unwritten", operand = name, message = message:format(name, name, name)}
    end
  end
end

--- The verdict on a write outside a tensor, or to an input, if there has been one.
---@return gpu.Verdict?
function Calls:trespass()
  local stage, may_write = self.stage, self.candidate.may_write or {}
  local found = stage:stray_write() or self:misuse()
  for name in pairs(self.case.answers or {}) do
    if self.results[name] == nil then -- a misspelt output makes the real one look like an input
      return found
    end
  end
  for _, slot in ipairs(self.case.answers and not found and stage.slots or {}) do
    local where = slot.role == "input" and not may_write[slot] and stage:difference(slot, self.case)
    if where then
      local advice = self.candidate.p and "name it in scratch" or "restore it in a `reset`"
      local message = ("an input was modified (%s); if that is meant, %s"):format(where, advice)
      return {kind = "modified input", operand = slot.name, message = slot.name .. ": " .. message}
    end
  end
  return found
end

return Calls
