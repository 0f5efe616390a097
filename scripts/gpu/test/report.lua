--- The outcomes of test files, as text for the terminal and as JUnit XML.
local format = require "gpu.format"
local tables = require "gpu.tables"

local report = {}

---@alias gpu.test.Counts table<gpu.test.Status, integer>

--- How many tests had each status.
---@param outcomes gpu.test.Outcome[]
---@return gpu.test.Counts
function report.count(outcomes)
  local counts = {passed = 0, failed = 0, skipped = 0}
  for _, outcome in ipairs(outcomes) do
    for _, result in ipairs(outcome.results) do
      counts[result.status] = counts[result.status] + 1
    end
  end
  return counts
end

--- The last line of a run.
---@param counts gpu.test.Counts
---@return string
function report.total(counts)
  return ("%d passed, %d failed, %d skipped"):format(counts.passed, counts.failed, counts.skipped)
end

local function indent(text, margin)
  return margin .. text:gsub("\n$", ""):gsub("\n", "\n" .. margin)
end

local function headline(outcome)
  local counts = report.count({outcome})
  local verdict = counts.failed > 0 and "FAIL" or counts.passed > 0 and "ok" or "skip"
  local tests = format.count(#outcome.results, "test")
  return ("%-4s  %s (%s, %.1f s)"):format(verdict, outcome.path, tests, outcome.seconds)
end

--- One file for the terminal: a headline, what it printed, why tests were skipped, and each failure.
---@param outcome gpu.test.Outcome
---@param verbose boolean also name every test
---@return string
function report.file(outcome, verbose)
  local lines, skips = {headline(outcome)}, {}
  if outcome.output ~= "" then
    lines[#lines + 1] = indent(outcome.output, "      | ")
  end
  for _, result in ipairs(outcome.results) do
    if result.status == "failed" then
      lines[#lines + 1] = ("      failed: %s\n%s"):format(result.name, indent(result.message, "        "))
    elseif verbose then
      lines[#lines + 1] = ("      %s: %s (%s)"):format(result.status, result.name,
        result.message or format.time(result.seconds))
    elseif result.status == "skipped" then
      skips[result.message] = (skips[result.message] or 0) + 1
    end
  end
  for _, why in ipairs(tables.sorted_keys(skips)) do
    lines[#lines + 1] = ("      skipped %d: %s"):format(skips[why], why)
  end
  return table.concat(lines, "\n")
end

--- The names of the failed tests, a line each.
---@param outcomes gpu.test.Outcome[]
---@return string[]
function report.failures(outcomes)
  local lines = {}
  for _, outcome in ipairs(outcomes) do
    for _, result in ipairs(outcome.results) do
      if result.status == "failed" then
        lines[#lines + 1] = ("FAIL  %s: %s"):format(outcome.path, result.name)
      end
    end
  end
  return lines
end

local function junit_counts(outcomes)
  local counts = report.count(outcomes)
  return ('tests="%d" failures="%d" errors="0" skipped="%d"'):format(
    counts.passed + counts.failed + counts.skipped, counts.failed, counts.skipped)
end

local function junit_case(path, result)
  local escape = format.escape_markup
  local opening = ('    <testcase classname="%s" name="%s" time="%.3f"'):format(
    escape(path), escape(result.name), result.seconds)
  if result.status == "passed" then
    return opening .. "/>"
  end
  local summary = escape(result.message:match("[^\n]*"))
  if result.status == "skipped" then
    return ('%s><skipped message="%s"/></testcase>'):format(opening, summary)
  end
  return ('%s><failure message="%s">%s</failure></testcase>'):format(opening, summary, escape(result.message))
end

--- A run as JUnit XML, with a suite for each file.
---@param outcomes gpu.test.Outcome[]
---@return string
function report.junit(outcomes)
  local lines = {'<?xml version="1.0" encoding="UTF-8"?>', ("<testsuites %s>"):format(junit_counts(outcomes))}
  for _, outcome in ipairs(outcomes) do
    lines[#lines + 1] = ('  <testsuite name="%s" %s time="%.3f">'):format(
      format.escape_markup(outcome.path), junit_counts({outcome}), outcome.seconds)
    for _, result in ipairs(outcome.results) do
      lines[#lines + 1] = junit_case(outcome.path, result)
    end
    if outcome.output ~= "" then
      lines[#lines + 1] = ("    <system-out>%s</system-out>"):format(format.escape_markup(outcome.output))
    end
    lines[#lines + 1] = "  </testsuite>"
  end
  return table.concat(lines, "\n") .. "\n</testsuites>\n"
end

return report
