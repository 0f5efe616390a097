--- Results as one neutral document, and its writers. A new format is a module here and a line in WRITERS.
local format = require "gpu.format"
local info = require "gpu.info"
local layout = require "gpu.report.layout"
local options = require "gpu.options"
local points = require "gpu.report.points"
local system = require "gpu.system"

local report = {text = require "gpu.report.text"}

local FORMAT, FORMAT_VERSION = "gpulua-results", 1

---@type table<string, fun(document: gpu.Document): string>
local WRITERS = {
  csv = require "gpu.report.csv",
  json = require "gpu.report.json",
  md = require "gpu.report.markdown",
}

--- One measured point. `name`, `point` and `baseline` identify it; only an "ok" row has a timing.
---@class gpu.Row: gpu.Timing
---@field name string of its race or sweep
---@field point table<string, any>
---@field baseline? boolean whether the other rows of its problem are compared with this one
---@field status "ok"|"wrong"|"compile"|"unsupported"|"error"|"crash"|"timeout"
---@field message? string why it is not "ok"
---@field checked boolean whether its result was compared with an answer
---@field error? number the largest relative error of an output
---@field check_warning? string the one among `warnings` that is about the check
---@field speedup? number the baseline's median over this row's
---@field interval? number[] {low, high}: the speedup's 99% confidence interval
---@field rank? integer its place among the "ok" rows of its problem
---@field tied? boolean whether it cannot be told from the winner of its problem
---@field registers? integer the most of any kernel that it launched
---@field spill_bytes? integer likewise

---@class gpu.Document
---@field format? string
---@field version? integer
---@field date? string UTC, in ISO 8601
---@field machine? gpu.Info
---@field kind "race"|"sweep"
---@field name string
---@field mode string
---@field clock string
---@field baseline_name? string
---@field problems string[] the axes that define the inputs; rows compete only within one problem
---@field params string[] the axes that compete
---@field rows gpu.Row[]

--- Stamps results with the format's version, the date and the machine.
---@param fields gpu.Document
---@return gpu.Document
function report.document(fields)
  local stamp = {format = FORMAT, version = FORMAT_VERSION, machine = info()}
  stamp.date = os.date("!%Y-%m-%dT%H:%M:%SZ")
  return options.merge(stamp, fields)
end

--- Writes the document in the format that the path's extension names. The file appears whole or not at all.
---@param caller string
---@param document gpu.Document
---@param path string
function report.save(caller, document, path)
  options.argument(caller, "the path", path, {type = "string"})
  local write = WRITERS[(path:match("%.(%w+)$") or ""):lower()]
  if not write then
    local known = table.concat(options.sorted_keys(WRITERS), ", .")
    options.fail("%s: the path must end in one of .%s, got '%s'", caller, known, path)
  end
  local written, problem = system.write_file(path, format.utf8(write(document)))
  if not written then
    options.fail("%s: %s", caller, problem)
  end
end

--- Raises an error that lists the failed rows. "unsupported" is no failure while its problem has an "ok" row.
---@param caller string
---@param document gpu.Document
function report.assert_ok(caller, document)
  local failed = {}
  for _, rows in ipairs(points.group(document.rows, document.problems)) do
    local solved = false
    for _, row in ipairs(rows) do
      solved = solved or (row.status == "ok" and not layout.is_yardstick(document, row))
    end
    for _, row in ipairs(rows) do
      if row.status ~= "ok" and not (solved and row.status == "unsupported") then
        failed[#failed + 1] = row
      end
    end
  end
  if #document.rows == 0 then
    options.fail("%s: no point was measured", caller)
  elseif #failed > 0 then
    local list = table.concat(layout.failures(document, failed), "\n")
    options.fail("%s: %d of %s failed\n%s", caller, #failed, format.count(#document.rows, "row"), list)
  end
end

return report
