--- What a conformance run found, and how it reads.
local format = require "gpu.format"
local sizes = require "gpu.problem.sizes"
local tables = require "gpu.tables"

local report = {}

--- The parameters of one case.
---@class gpu.ConformanceCase
---@field sizes table<string, integer>
---@field options table those that are no sizes

--- What a conformance run found. `tostring` explains it. Shrinking a failure stops after three crashes or
--- races, so their sizes may not be the very smallest.
---@class gpu.ConformanceReport
---@field ok boolean
---@field op string the name of the problem
---@field dtype string
---@field passed integer cases
---@field failed integer
---@field unsupported integer those that the candidate refused with an error that says "unsupported: "
---@field not_run integer large ones after any failure; all after a crash, a time-out, a compile error or
--- stale results; and those with no finite answer, or too large for the memory or the emulator
---@field emulated? boolean whether the device was an emulated GPU
---@field emulated_cases? integer on a GPU: the cases that also passed on the emulator
---@field not_emulated? string why no more did, if no fault is the reason
---@field refusal? string the first refusal
---@field kind? gpu.FaultKind|"unsupported" the fault in the smallest failing case
---@field shape? table<string, integer> its sizes
---@field options? table its options
---@field operand? string the one at fault
---@field message? string
---@field multiple_of? table<string, integer> set if the cases that passed are just those with such sizes
---@field others {kind: gpu.FaultKind, case: gpu.ConformanceCase}[] the first case of each other kind
---@field warnings string[] of the cases that passed: the first about each draw
---@field unchecked string[] the sizes that were too large to try, and what could not be checked in the
--- last of those cases
---@field share? number the largest share of its bound that an error used in them
local Report = {__name = "gpu.ConformanceReport"}

local function tally(self)
  local parts = {("%s passed"):format(format.count(self.passed, "case"))}
  for _, field in ipairs {"failed", "unsupported", "not_run"} do
    parts[#parts + 1] = self[field] > 0 and ("%d %s"):format(self[field], field:gsub("_", " ")) or nil
  end
  return table.concat(parts, ", ")
end

-- Kept beside each report, whose own fields are plain data.
---@type table<gpu.ConformanceReport, gpu.conformance.Spec>
local specs = setmetatable({}, {__mode = "k"})

local function tile_rule(self)
  local parts = {}
  for _, name in ipairs(sizes.names(specs[self].problem)) do
    parts[#parts + 1] = self.multiple_of[name] and ("%s = %d"):format(name, self.multiple_of[name])
  end
  return ("only whole tiles pass; if that is meant, say multiple_of = {%s}"):format(table.concat(parts, ", "))
end

---@return string
function Report:__tostring()
  local function text(case)
    return sizes.text(specs[self].problem, tables.merge(case.sizes, case.options), specs[self].usual)
  end
  local at = self.shape and text {sizes = self.shape, options = self.options} or ""
  local lines = {("%s, %s: %s%s"):format(self.op, self.dtype, self.kind or "ok", at:gsub("^.", " at %0"))}
  lines[#lines + 1] = self.message and (self.message:gsub("\n", "\n  "))
  lines[#lines + 1] = self.multiple_of and tile_rule(self)
  if self.passed == 0 and self.kind and self.kind:find("^stray") then
    lines[#lines + 1] = "if the kernel takes only whole tiles, say so with multiple_of"
  end
  for _, other in ipairs(self.others) do
    lines[#lines + 1] = ("also %s, first at %s"):format(other.kind, text(other.case))
  end
  lines[#lines + 1] = tally(self) .. (self.emulated and ", on the emulator" or "")
    .. ((self.emulated_cases or 0) > 0 and ("; %d also on the emulator"):format(self.emulated_cases) or "")
  lines[#lines + 1] = self.not_emulated and "not checked on the emulator: " .. self.not_emulated
  lines[#lines + 1] = self.refusal and "the first refusal: " .. self.refusal
  for _, warning in ipairs(self.ok and self.warnings or {}) do
    lines[#lines + 1] = "warning: " .. warning
  end
  for _, note in ipairs(self.unchecked) do
    lines[#lines + 1] = "not checked: " .. note
  end
  return table.concat(lines, "\n  ")
end

--- A case's `p` as a report has it.
---@param problem gpu.Problem
---@param p table
---@return gpu.ConformanceCase
function report.case(problem, p)
  local case = {sizes = {}, options = {}}
  for name, value in pairs(p) do
    case[problem.sizes[name] and "sizes" or "options"][name] = value
  end
  case.options.dtype = nil
  return case
end

--- The first warning of each sort. One that the checks are too weak counts only if every case has it: a
--- softmax of one column has nothing to compute.
local function warnings_of(verdicts)
  local warnings, seen = {}, {}
  for _, verdict in ipairs(verdicts) do
    for _, warning in ipairs(verdict.warnings) do
      local sort = warning:gsub("[%d.]+e?[-+]?%d*", "")
      if not seen[sort] then
        table.insert(warnings, {text = warning, sort = sort, weak = warning == verdict.doubt})
      end
      seen[sort] = (seen[sort] or 0) + 1
    end
  end
  local texts = {}
  for _, warning in ipairs(warnings) do
    texts[#texts + 1] = (not warning.weak or seen[warning.sort] == #verdicts) and warning.text or nil
  end
  return texts
end

--- Makes a report of its fields.
---@param spec gpu.conformance.Spec
---@param fields table
---@param verdicts gpu.Verdict[] of the cases that passed
---@return gpu.ConformanceReport
function report.new(spec, fields, verdicts)
  fields.op, fields.dtype, fields.warnings = spec.problem.name, spec.problem.dtype, warnings_of(verdicts)
  for _, verdict in ipairs(verdicts) do
    fields.share = verdict.share and math.max(fields.share or 0, verdict.share) or fields.share
  end
  local last = verdicts[1] and verdicts[#verdicts].unchecked or {}
  table.move(last, 1, #last, #fields.unchecked + 1, fields.unchecked)
  specs[fields] = spec
  return setmetatable(fields, Report)
end

return report
