--- What a conformance run found, and how it reads.
local cases = require "gpu.conformance.cases"
local format = require "gpu.format"
local ops = require "gpu.conformance.ops"

local report = {}

--- What a conformance run may find wrong.
---@alias gpu.FaultKind
---| "unwritten"
---| "nan"
---| "transposed"
---| "scaled"
---| "dropped terms"
---| "precision"
---| "wrong"
---| "race"
---| "reads out"
---| "modified input"
---| "stray read"
---| "stray write"
---| "crash"
---| "timeout"
---| "compile"
---| "error"

--- What a conformance run found. `tostring` explains it.
---@class gpu.ConformanceReport
---@field ok boolean
---@field op string
---@field dtype string
---@field passed integer cases
---@field failed integer
---@field unsupported integer those that the kernel refused with an error that says "unsupported: "
---@field not_run integer all after a crash, a time-out or a compile error, and large ones after any failure
---@field refusal? string the first refusal
---@field kind? gpu.FaultKind|"unsupported" the fault in the smallest failing case
---@field shape? table<string, integer> its sizes
---@field options? table its options
---@field operand? string the one at fault
---@field message? string
---@field multiple_of? table<string, integer> set if the cases that passed are just those with such sizes
---@field others {kind: gpu.FaultKind, case: gpu.conformance.Case}[] the first case of each other kind
local Report = {__name = "gpu.ConformanceReport"}

local function tally(self)
  local parts = {("%s passed"):format(format.count(self.passed, "case"))}
  for _, field in ipairs {"failed", "unsupported", "not_run"} do
    parts[#parts + 1] = self[field] > 0 and ("%d %s"):format(self[field], field:gsub("_", " ")) or nil
  end
  return table.concat(parts, ", ")
end

local function tile_rule(self)
  local parts = {}
  for _, dim in ipairs(ops[self.op].dims) do
    parts[#parts + 1] = self.multiple_of[dim] and ("%s = %d"):format(dim, self.multiple_of[dim])
  end
  return ("only whole tiles pass; if that is meant, say multiple_of = {%s}"):format(table.concat(parts, ", "))
end

---@return string
function Report:__tostring()
  local op, verdict = ops[self.op], self.ok and "ok" or self.kind
  if self.shape then
    verdict = ("%s at %s"):format(self.kind, cases.text(op, {sizes = self.shape, options = self.options}))
  end
  local lines = {("%s, %s: %s"):format(self.op, self.dtype, verdict)}
  lines[#lines + 1] = self.message and (self.message:gsub("\n", "\n  "))
  lines[#lines + 1] = self.multiple_of and tile_rule(self)
  if self.passed == 0 and self.failed == 1 and self.kind:find("^stray") then
    lines[#lines + 1] = "if the kernel takes only whole tiles, say so with multiple_of"
  end
  for _, other in ipairs(self.others) do
    lines[#lines + 1] = ("also %s, first at %s"):format(other.kind, cases.text(op, other.case))
  end
  lines[#lines + 1] = tally(self)
  lines[#lines + 1] = self.refusal and "the first refusal: " .. self.refusal
  return table.concat(lines, "\n  ")
end

--- Makes a report of its fields.
---@param fields table
---@return gpu.ConformanceReport
function report.new(fields)
  return setmetatable(fields, Report)
end

return report
