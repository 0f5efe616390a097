--- One set of tensors on which candidates are checked in turn. It remembers what every tensor held at the
--- start, so that no candidate inherits another's output and a modified input is noticed.
local check = require "gpu.check"
local diagnose = require "gpu.check.diagnose"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

---@class gpu.Trial
---@field private data table
---@field private saved {name: string, tensor: gpu.Tensor, original: gpu.Tensor, damaged?: boolean}[]
---@field private writable table<gpu.Tensor, boolean> outputs and scratch
---@field private outputs table<gpu.Tensor, boolean>
---@field private expected table<any, any>
local Trial = {}
Trial.__index = Trial

Trial.STATEFUL = "right at its first call only, so the timed calls may do other work: does it need a `reset`?"

--- Calls `visit(name, tensor)` for each tensor in `value`, however deep in tables, once.
local function each_tensor(value, name, visit, seen)
  if native.is_tensor(value) and not seen[value] then
    seen[value] = true
    visit(name, value)
  elseif type(value) == "table" and not seen[value] then
    seen[value] = true
    for key, item in pairs(value) do
      each_tensor(item, name and name .. "." .. tostring(key) or tostring(key), visit, seen)
    end
  end
end

--- Remembers the present fields of `data`, and the contents of every tensor in it.
---@param data table
---@return gpu.Trial
function Trial.new(data)
  local saved = {}
  each_tensor(data, nil, function(name, tensor)
    saved[#saved + 1] = {name = name, tensor = tensor, original = tensor:clone()}
  end, {})
  table.sort(saved, function(a, b)
    return a.name < b.name
  end)
  local fields = {data = tables.merge(data), saved = saved, writable = {}, outputs = {}, expected = {}}
  return setmetatable(fields, Trial)
end

--- Lets candidates write the tensors under these keys of the data.
---@param names any[]
function Trial:allow_writes(names)
  for _, name in ipairs(names) do
    each_tensor(self.data[name], nil, function(_, tensor)
      self.writable[tensor] = true
    end, {})
  end
end

--- Sets the answers, by the outputs' keys in the data: anything that `gpu.check` takes, or a predicate.
---@param expected table
function Trial:expect(expected)
  for name, want in pairs(expected) do
    -- A plain tensor may be part of the data, which candidates write.
    self.expected[name] = native.is_tensor(want) and expectation.approx(want) or want
    each_tensor(self.data[name], nil, function(_, tensor)
      self.writable[tensor], self.outputs[tensor] = true, true
    end, {})
  end
end

local function changes(entry)
  local mask <close> = tensors.changes(entry.tensor, entry.original)
  return tensors.count(mask)
end

local function restore(entry)
  if changes(entry) > 0 then -- an unchanged input may be a broadcast view, which cannot be written
    entry.tensor:copy(entry.original)
  end
end

--- Gives every tensor back its first contents.
---@return table data a shallow copy, so that what one candidate adds or replaces is its own
function Trial:restore()
  for _, entry in ipairs(self.saved) do
    restore(entry)
  end
  return tables.merge(self.data)
end

--- Restores the outputs alone. Scratch stays as the last call left it.
function Trial:restore_outputs()
  for _, entry in ipairs(self.saved) do
    if self.outputs[entry.tensor] then
      restore(entry)
    end
  end
end

--- The elements that are bit for bit as they were at the start, for each float output that has some.
--- Integers may be indices that work in place follows, so it is not safe to probe them with poison.
---@return table<string, gpu.Tensor> masks
function Trial:kept()
  local masks = {}
  for _, entry in ipairs(self.saved) do
    if self.expected[entry.name] ~= nil and native.dtype_info(entry.tensor.dtype).kind == "float" then
      local changed <close> = tensors.changes(entry.tensor, entry.original)
      masks[entry.name] = tensors.count(changed) < changed:numel() and changed:eq(false) or nil
    end
  end
  return masks
end

--- Whether a candidate wrote the outputs that it was given, and made none of its own.
---@param data table what `restore` returned
---@return boolean
function Trial:owns_outputs(data)
  for name in pairs(self.expected) do
    if not rawequal(data[name], self.data[name]) then
      return false
    end
  end
  return true
end

--- Whether `restore` can undo all that candidates have done: they have freed no tensor and broken no guard.
---@return boolean
function Trial:is_sound()
  for _, entry in ipairs(self.saved) do
    if not pcall(entry.tensor.numel, entry.tensor) or entry.tensor.guard and not entry.tensor:guard_ok() then
      return false
    end
  end
  return true
end

--- Makes `gpu.empty` poison its tensors, until the returned value is closed. A candidate that makes its own
--- output could otherwise be handed the memory in which a rival left the answer.
---@return table
function Trial.poisoning()
  local before = native.poison_empty(true)
  return setmetatable({}, {
    __close = function()
      native.poison_empty(before)
    end,
  })
end

---@class gpu.Verdict The fields of a row that come from its check.
---@field status "ok"|"wrong"
---@field message? string
---@field error? number the largest relative error of any output
---@field check_warning? string

local REJECTED = "rejected by its predicate"

--- What is wrong with one output, if anything. Adds its error and warning to the verdict.
local function fault_of_output(got, want, verdict, ...)
  if got == nil then
    return "there is no such output"
  elseif type(want) == "function" then
    local ok, why = want(got, ...)
    if native.is_tensor(ok) or type(ok) == "number" then -- to Lua, even 0 is true
      return "its predicate must return a boolean, got a " .. (type(ok) == "number" and "number" or "tensor")
    end
    return not ok and tostring(why or ok == nil and "its predicate returned nothing" or REJECTED) or nil
  end
  local ok, report = check.check(got, want)
  if report.error and report.error < math.huge then
    verdict.error = math.max(verdict.error or 0.0, report.error)
  end
  verdict.check_warning = verdict.check_warning or report.warnings[1]
  return not ok and tostring(report) or nil
end

--- The news of a guard that has been broken. It cannot be mended, so only the first to break it is blamed.
local function fault_of_guard(entry)
  if entry.damaged or not entry.tensor.guard then
    return nil
  end
  local intact, damage = entry.tensor:guard_ok()
  entry.damaged = not intact
  return damage and ("%s: %s"):format(entry.name, damage)
end

--- Whether there are outputs, and all are bit for bit as they were at the start.
---@private
function Trial:is_untouched(data)
  for _, entry in ipairs(self.saved) do
    if self.outputs[entry.tensor] and changes(entry) > 0 then
      return false
    end
  end
  return next(self.outputs) ~= nil and self:owns_outputs(data)
end

--- Judges what a candidate left behind: outputs must meet their answers, and inputs and guards must be
--- unchanged.
---@param data table what `restore` returned, after the candidate ran on it
---@param ... any passed to predicates after the output
---@return gpu.Verdict
function Trial:verify(data, ...)
  local verdict, faults = {}, {}
  for _, name in ipairs(tables.sorted_keys(self.expected)) do
    local fault = fault_of_output(data[name], self.expected[name], verdict, ...)
    faults[#faults + 1] = fault and ("%s: %s"):format(name, fault)
  end
  for _, entry in ipairs(self.saved) do
    if not self.writable[entry.tensor] and changes(entry) > 0 then
      local where = diagnose.where(tensors.changes(entry.tensor, entry.original))
      faults[#faults + 1] = ("%s: an input was modified (%s); if that is meant, name it in scratch"):format(
        entry.name, where)
    end
    faults[#faults + 1] = fault_of_guard(entry)
  end
  if #faults == 0 and not verdict.check_warning and self:is_untouched(data) then
    verdict.check_warning = "doing nothing would pass this check too: no output was changed"
  end
  verdict.status = #faults == 0 and "ok" or "wrong"
  verdict.message = #faults > 0 and table.concat(faults, "\n") or nil
  return verdict
end

return Trial
