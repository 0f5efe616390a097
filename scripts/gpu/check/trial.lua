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
---@field private saved {name: string, tensor: gpu.Tensor, original: gpu.Tensor}[]
---@field private writable table<gpu.Tensor, boolean> outputs and scratch
---@field private expected table<any, any>
local Trial = {}
Trial.__index = Trial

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

--- Remembers the present contents of every tensor in `data`.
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
  return setmetatable({data = data, saved = saved, writable = {}, expected = {}}, Trial)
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
  end
  self:allow_writes(tables.sorted_keys(expected))
end

local function changes(entry)
  local mask <close> = tensors.changes(entry.tensor, entry.original)
  return tensors.count(mask)
end

--- Gives every tensor back its first contents.
---@return table data a shallow copy, so that what one candidate adds or replaces is its own
function Trial:restore()
  for _, entry in ipairs(self.saved) do
    if changes(entry) > 0 then -- an unchanged input may be a broadcast view, which cannot be written
      entry.tensor:copy(entry.original)
    end
  end
  return tables.merge(self.data)
end

---@class gpu.Verdict The fields of a row that come from its check.
---@field status "ok"|"wrong"
---@field message? string
---@field error? number the largest relative error of any output
---@field check_warning? string

--- What is wrong with one output, if anything. Adds its error and warning to the verdict.
local function fault_of_output(got, want, verdict, ...)
  if got == nil then
    return "there is no such output"
  elseif type(want) == "function" then
    local ok, why = want(got, ...)
    if native.is_tensor(ok) then
      return "its predicate must return a boolean, got a tensor"
    end
    return not ok and tostring(why or "rejected by its predicate") or nil
  end
  local ok, report = check.check(got, want)
  if report.error and report.error < math.huge then
    verdict.error = math.max(verdict.error or 0.0, report.error)
  end
  verdict.check_warning = verdict.check_warning or report.warnings[1]
  return not ok and tostring(report) or nil
end

--- Judges what a candidate left behind: outputs must meet their answers, and inputs must be unchanged.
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
  end
  verdict.status = #faults == 0 and "ok" or "wrong"
  verdict.message = #faults > 0 and table.concat(faults, "\n") or nil
  return verdict
end

return Trial
