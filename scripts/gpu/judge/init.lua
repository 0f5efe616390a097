--- gpu.judge: all that gpulua can do to one candidate, in one call.
---
--- The rest of this folder is the judge itself, which races, sweeps and conformance runs share. Its way in is
--- gpu.judge.examination.
local Problem = require "gpu.problem"
local conformance = require "gpu.conformance"
local options = require "gpu.options"
local points = require "gpu.report.points"
local race = require "gpu.race"
local tables = require "gpu.tables"
local timing = require "gpu.timing"

---@class gpu.JudgeOptions: gpu.TimingOptions
---@field at? table the sizes to time, in place of the problem's
---@field seed? integer of the data; 1 unless given
---@field timeout? number seconds for one call; 30 unless given
---@field isolate? boolean false runs the candidate in this process only

--- What `gpu.judge` found. `tostring` explains it.
---@class gpu.Judgement
---@field ok boolean
---@field kind? gpu.FaultKind|"unsupported"
---@field message? string why it is not right, with the sizes that show it
---@field rows gpu.Row[] the candidate's, one for each timed size; none if conformance failed
---@field conformance gpu.ConformanceReport
---@field races gpu.Race[] one for each timed size, with the problem's baseline beside the candidate
local Judgement = {__name = "gpu.Judgement"}

local RULES = tables.merge(timing.RULES, {
  at = {type = "table"},
  seed = {type = "integer"},
  timeout = {type = "number", above = 0},
  isolate = {type = "boolean"},
})

local CANDIDATE = "candidate"

---@return string
function Judgement:__tostring()
  local parts = {tostring(self.conformance)}
  if self.kind and self.conformance.ok then
    parts[1] = parts[1]:gsub(": ok\n  ", (": %s at a timed size\n  in conformance, "):format(self.kind), 1)
  end
  for _, each in ipairs(self.races) do
    parts[#parts + 1] = tostring(each)
  end
  if self.ok and #self.races == 0 then
    parts[#parts + 1] = "not timed: the problem has no sizes in 'problems'"
  end
  return table.concat(parts, "\n\n")
end

local function race_everywhere(judgement, problem, candidate, opts)
  local reports = {}
  for _, at in ipairs(opts.at and {opts.at} or Problem.timed(problem)) do
    local result = race({[CANDIDATE] = candidate}, tables.merge(opts, {problem = problem, at = at}))
    local row = result[CANDIDATE]
    table.insert(judgement.races, result)
    table.insert(judgement.rows, row)
    if row.kind then
      table.insert(reports, {kind = row.kind, message = ("at %s: %s"):format(points.text(at), row.message)})
    end
  end
  return reports
end

--- Puts a candidate through `gpu.conformance`, and if it passes, races it against the problem's baseline at
--- each timed size.
---
---     local total = gpu.problem {
---       sizes = {n = {1, 3000}},
---       problems = {{n = 2048}},
---       setup = function(p, draw) return {x = draw {p.n}, sum = gpu.empty {}} end,
---       reference = function(d) return {sum = d.x:sum()} end,
---     }
---     local verdict = gpu.judge(total, function(d) d.sum:copy(d.x:sum()) end)
---     print(verdict.ok, verdict.kind, verdict.rows[1].median)
---@param problem gpu.Problem
---@param candidate gpu.HostFunction|fun(d: table, p: table)
---@param opts? gpu.JudgeOptions
---@return gpu.Judgement
local function judge(problem, candidate, opts)
  options.argument("judge", "the problem", problem, {type = "gpu.Problem"})
  candidate = Problem.admit(problem, candidate)
  options.argument("judge", "the candidate", candidate, {type = "function"})
  options.check("judge", opts, RULES)
  opts = opts or {}
  local ok, report = conformance(problem, candidate,
    {seed = opts.seed, timeout = opts.timeout, isolate = opts.isolate, reset = opts.reset})
  local judgement = setmetatable({conformance = report, rows = {}, races = {}}, Judgement)
  local fault = not ok and {kind = report.kind, message = tostring(report)}
    or race_everywhere(judgement, problem, candidate, opts)[1]
  judgement.ok, judgement.kind, judgement.message = not fault, fault and fault.kind, fault and fault.message
  return judgement
end

return judge
