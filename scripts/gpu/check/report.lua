--- What a check found, and how it reads.
local format = require "gpu.format"

local report = {}

--- What a check found. `tostring` explains it.
---@class gpu.CheckReport
---@field ok boolean
---@field kind? "shape"|"unwritten"|"nan"|"transposed"|"scaled"|"precision"|"wrong" the likeliest fault
---@field count integer the elements beyond their bounds
---@field total integer
---@field unwritten? integer if it failed: the wrong elements that hold poison
---@field not_finite? integer if it failed: the wrong elements that are NaN or Inf, as a float's poison is
---@field error? number the 2-norm of the errors over the 2-norm of the answer
---@field error_limit? number the most that `error` may be, if the expectation limits it
---@field share? number the largest share of a bound that the errors use
---@field worst? gpu.WorstElement
---@field where? string where the wrong elements lie
---@field map? string[] the same as lines of a picture, if the result has two dimensions or more
---@field causes? string[] what they have in common
---@field hint? string after a near miss of the default tolerance: how to get one that fits
---@field mismatch? string why no elements were compared
---@field zeros_pass? boolean whether all zeros would have passed too
---@field answer_is_zero? boolean
---@field answer_is_nan? boolean whether it has several elements, and all are NaN
---@field warnings? string[]
local Report = {__name = "gpu.CheckReport"}

local ZEROS_WARNING = "all zeros would pass this check too: the answer is no larger than its tolerance"
local NAN_WARNING = "the whole answer is NaN, so this check shows nothing: were the inputs ever filled?"

--- A value with just the digits that tell it from `other`, and at least seven.
local function show(value, other)
  if math.type(value) ~= "float" then
    return tostring(value)
  elseif value ~= value then
    return "nan"
  end
  local short = ("%.7g"):format(value)
  return type(other) == "number" and short == ("%.7g"):format(other) and ("%.17g"):format(value) or short
end

local function headline(self)
  if self.mismatch then
    return self.mismatch
  elseif self.ok then
    return ("ok: %s within bounds"):format(format.count(self.total, "element"))
  elseif self.count == 0 then
    return "every element is within its bound, but together the errors are too large: too little precision?"
  end
  local line = ("%d of %s wrong: %s"):format(self.count, format.count(self.total, "element"), self.where)
  return table.concat({line, table.unpack(self.causes)}, "; ")
end

---@return string
function Report:__tostring()
  local lines, worst = {headline(self)}, self.worst
  if worst then
    local place = #worst.index > 0 and ("worst at [%s]: "):format(table.concat(worst.index, ", ")) or ""
    lines[#lines + 1] = ("%sgot %s, expected %s, allowed error %.3g"):format(
      place, show(worst.got, worst.want), show(worst.want, worst.got), worst.bound)
  end
  if self.error and self.error < math.huge then
    local limit = self.error_limit and (", allowed %.2g"):format(self.error_limit) or ""
    lines[#lines + 1] = ("relative error of the whole: %.2g%s"):format(self.error, limit)
  end
  lines[#lines + 1] = self.hint
  if self.map then
    table.move(self.map, 1, #self.map, #lines + 1, lines)
  end
  for _, warning in ipairs(self.warnings) do
    lines[#lines + 1] = "warning: " .. warning
  end
  return table.concat(lines, "\n  ")
end

--- Makes a report of its fields.
---@param fields gpu.CheckReport
---@param blind? string what the expectation's bound is too loose to tell
---@return gpu.CheckReport
function report.new(fields, blind)
  fields.warnings = {fields.zeros_pass and ZEROS_WARNING or fields.answer_is_nan and NAN_WARNING or nil}
  if fields.ok and type(blind) == "string" then
    table.insert(fields.warnings, blind)
  end
  return setmetatable(fields, Report)
end

return report
