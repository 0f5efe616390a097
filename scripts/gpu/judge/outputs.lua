--- Compares what a candidate computed with a case's answers.
local check = require "gpu.check"
local expectation = require "gpu.check.expectation"
local format = require "gpu.format"
local native = require "gpu.native"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

local outputs = {}

--- What a comparison found.
---@class gpu.Finding
---@field ok boolean
---@field error? number the largest relative error of an output
---@field share? number the largest share of its bound that an error used
---@field warning? string
---@field name? string the first output that is wrong
---@field got? any its value
---@field want? any its answer
---@field report? gpu.CheckReport unless a predicate judged it
---@field message? string

local REJECTED = "rejected by its predicate"

local function objection(predicate, got, ...)
  local ok, why = predicate(got, ...)
  if native.is_tensor(ok) or type(ok) == "number" then -- to Lua, even 0 is true
    return "its predicate must return a boolean, got a " .. (type(ok) == "number" and "number" or "tensor")
  end
  return not ok and tostring(why or ok == nil and "its predicate returned nothing" or REJECTED) or nil
end

--- Whether two results are the same in every bit.
---@param a any
---@param b any
---@return boolean
function outputs.identical(a, b)
  if not (native.is_tensor(a) and native.is_tensor(b)) then
    return type(a) ~= "table" and a == b
  end
  return a.dtype == b.dtype and a.device == b.device and format.shape(a.shape) == format.shape(b.shape)
    and tensors.count_changes(a, b) == 0
end

--- Private copies of some results.
---@param results table
---@return table
function outputs.copy(results)
  local copies = {}
  for name, got in pairs(results) do
    copies[name] = native.is_tensor(got) and got:clone() or got
  end
  return copies
end

local function note(finding, report)
  if report.error and report.error < math.huge then
    finding.error = math.max(finding.error or 0.0, report.error)
  end
  finding.share = report.share and math.max(finding.share or 0.0, report.share) or finding.share
  finding.warning = finding.warning or report.warnings[1]
end

--- Compares every output.
---@param results table by name
---@param answers table by name
---@param accepted? table results that the predicates have passed before, which spares asking them again
---@param ... any passed to predicates after the output
---@return gpu.Finding
function outputs.compare(results, answers, accepted, ...)
  local finding, also = {ok = true}, {}
  for _, name in ipairs(tables.sorted_keys(answers)) do
    local got, want, report, fault = results[name], answers[name], nil, nil
    if got == nil then
      fault = "there is no such output"
    elseif type(want) ~= "function" then
      report = select(2, check.check(got, want))
      note(finding, report)
      fault = not report.ok and tostring(report) or nil
    elseif not (accepted and outputs.identical(got, accepted[name])) then
      fault = objection(want, got, ...)
    end
    if fault and finding.ok then
      finding.ok, finding.name, finding.got, finding.want, finding.report = false, name, got, want, report
      finding.message = ("%s: %s"):format(name, fault)
    elseif fault then
      also[#also + 1] = tostring(name)
    end
  end
  if #also > 0 then
    finding.message = finding.message .. "\nalso wrong: " .. table.concat(also, ", ")
  end
  return finding
end

--- Whether two results for one case differ by no more than two right ones could.
---@param a any
---@param b any
---@param want any the case's answer
---@return boolean
function outputs.agree(a, b, want)
  if not (native.is_tensor(a) and native.is_tensor(b)) then
    return type(a) == "table" or a == b or a ~= a and b ~= b
  elseif outputs.identical(a, b) then
    return true
  elseif expectation.is(want) and want.bound and #want.bound.shape == #b.shape then
    local bound <close> = want.bound * 2
    return check.passes(a, expectation.new {value = b:to("f64"), bound = bound})
  end
  return check.passes(a, b)
end

--- Whether a wrong float result looks like rounding: no error is above a twentieth of a typical answer.
---@param finding gpu.Finding
---@return boolean
function outputs.nearly_right(finding)
  local report, got = finding.report, finding.got
  if not (report and report.error and report.error < 0.05) or not tensors.is_float(got) then
    return false
  elseif not report.worst then
    return true
  end
  local value = expectation.is(finding.want) and finding.want.value
  local typical = value and value.dtype == "f64" and tensors.norm(value) / math.sqrt(value:numel()) or 0
  local size = math.max(math.abs(report.worst.want), typical < math.huge and typical or 0)
  return math.abs(report.worst.got - report.worst.want) < size / 20
end

local LEAST_LENIENCE = 10

--- Whether a miss on a harsh draw is what a less careful formula gives there. Such a formula, like a variance
--- in one pass, loses twice the digits that the reference's own conditioning costs.
---@param finding gpu.Finding
---@return boolean
function outputs.excusable(finding)
  local report, want = finding.report, finding.want
  if not report or report.kind == "shape" or report.not_finite > 0 or not tensors.is_float(finding.got) then
    return false
  elseif not (expectation.is(want) and want.condition) then
    return report.error < 0.05
  elseif want.condition == 0 then
    return false
  end
  return report.error <= (report.error_limit or math.huge) * math.max(want.condition, LEAST_LENIENCE)
end

return outputs
