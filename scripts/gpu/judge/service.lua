--- The service of a worker that examines candidates for a problem, at the sizes that it is asked to.
local Examination = require "gpu.judge.examination"
local cases = require "gpu.judge.cases"
local interrupt = require "gpu.interrupt"
local native = require "gpu.native"
local points = require "gpu.report.points"
local script = require "gpu.script"
local status = require "gpu.status"
local tables = require "gpu.tables"
local verdict = require "gpu.judge.verdict"
local worker = require "gpu.worker"

---@class gpu.judge.Request
---@field name string the candidate's
---@field p table
---@field harsh boolean whether to try the harsh draws too
---@field brief? boolean try only the first draw
---@field side? "end"|"start" in place of the usual checks, one call against guard pages
---@field only? string the one tensor that gets them
---@field draw? string in place of the usual checks, one call on this draw, for the emulator to watch

--- A verdict, or why there is none.
---@class gpu.judge.Reply: gpu.Verdict
---@field refusal? string what is wrong with the problem, as an error
---@field skipped? string why the problem cannot be tried at these sizes
---@field independent? boolean whether the answer was the same on every draw
---@field draw? string the name of the first draw that has an answer
---@field instructions? integer that the emulator ran for it
---@field names? string[] of the tensors that can be laid against guard pages

---@class gpu.judge.Values
---@field caller string
---@field problem gpu.ProblemSpec
---@field functions table<string, fun(d: table, p: table)>
---@field reset? fun(d: table, p: table)
---@field seed integer
---@field timeout number

--- `pcall`, but for the errors after which this process is of no more use.
local function attempt(fn, ...)
  local ran, result = xpcall(fn, script.message, ...)
  if not ran and (interrupt.requested() or status.of_error(result) == "crash") then
    error(result, 0)
  end
  return ran, result
end

---@param values gpu.judge.Values
---@return table<string, function> methods
return function(values)
  local stage, staged ---@type gpu.Stage?, string?
  local methods, notice = {}, worker.timekeeper(values.timeout)

  local function set_stage(request)
    local text = points.text(request.p)
    local wanted = {caller = values.caller, problem = values.problem, p = tables.merge(request.p),
      seed = text .. values.seed, harsh = request.harsh, brief = request.brief, declared = true}
    local key = not request.draw and text .. tostring(request.harsh) .. tostring(request.brief) or nil
    if not (stage and key and staged == key and stage:is_sound()) or request.side and stage:is_held() then
      stage, staged = nil, key
      notice("setup")
      stage = request.draw and cases.bare_stage(wanted, request.draw) or cases.stage(wanted)
    end
  end

  local function examine(request)
    ---@cast stage gpu.Stage
    stage:place("margins")
    local run = values.functions[request.name]
    local candidate = cases.candidate(run, values.reset, request.p, run == values.problem.baseline)
    if request.draw then
      notice("run")
      if candidate.reset then
        candidate.reset(stage.data)
      end
      candidate.run(stage.data)
      return {}
    end
    candidate.notice, candidate.proven = notice, request.side ~= nil
    local examination = Examination.new(stage, candidate)
    if request.side then
      return examination:check_guarded(request.side, request.only)
    end
    return examination:check().kind and examination.verdict or examination:check_deferred()
  end

  ---@param request gpu.judge.Request
  ---@return gpu.judge.Reply
  function methods.try(request)
    local made, problem = attempt(set_stage, request)
    if not made then
      return {[native.error_kind(problem) == "memory" and "skipped" or "refusal"] = problem}
    elseif not stage then
      return {skipped = cases.NOT_FINITE}
    end
    local before = native.emulated_work().instructions
    local ran, found = attempt(examine, request)
    native.sync() -- or the next call would be blamed for a fault in a kernel that this one had queued
    local draw = stage.first and stage.first.draw
    return tables.merge(ran and found or tables.merge(verdict.of_error(found), {operand = stage:culprit()}),
      {independent = stage.independent, names = stage:movable_names(), draw = draw and draw.name,
        instructions = native.emulated_work().instructions - before})
  end

  return methods
end
