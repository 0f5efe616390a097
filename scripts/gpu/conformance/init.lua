--- gpu.conformance: has a candidate judged at the sizes that break kernels, and narrows down what fails.
local Remote = require "gpu.judge.remote"
local cases = require "gpu.judge.cases"
local emulation = require "gpu.conformance.emulation"
local growth = require "gpu.conformance.growth"
local guards = require "gpu.judge.guards"
local narrow = require "gpu.conformance.narrow"
local native = require "gpu.native"
local options = require "gpu.options"
local read_spec = require "gpu.conformance.spec"
local report = require "gpu.conformance.report"
local sizes = require "gpu.problem.sizes"
local tables = require "gpu.tables"

--- After one of these, the other cases would cost much and tell nothing new.
local FATAL = {crash = true, timeout = true, compile = true, stale = true}

local SLOW_TO_EMULATE, ALWAYS_EMULATED = 1 << 21, 129 -- instructions for a case; a size

--- The kinds that are told by the values alone. A few elements can look like any of them.
local BY_VALUES = {wrong = true, nan = true, scaled = true, transposed = true, precision = true,
  ["dropped terms"] = true}

---@class gpu.conformance.Run
---@field passed table[] the `p` of each case
---@field first_passed? gpu.judge.Request
---@field failed table[]
---@field failures gpu.conformance.Failure[]
---@field not_run integer
---@field unsupported integer
---@field refusal? string the first
---@field skipped? string why the first case that could not be made was not
---@field dependent? boolean whether the answer of some case changed with its inputs
---@field ended_by? gpu.FaultKind
---@field verdicts gpu.judge.Reply[] of the cases that passed

local function requests_for(problem, list)
  local requests, any_harsh = {}, false
  for i, p in ipairs(list) do
    requests[i] = {name = "fn", p = p, harsh = sizes.are_roomy(problem, p) or i == #list and not any_harsh}
    any_harsh = any_harsh or requests[i].harsh
  end
  return requests
end

--- Judges one case between margins, and then against guard pages.
local function try_case(remote, request)
  local reply = remote:try(request)
  if reply.kind or reply.skipped then
    return tables.merge(reply, {request = request})
  end
  local fault, side = guards.run(remote:guarded(request))
  request = tables.merge(request, {side = side})
  return fault and tables.merge({names = reply.names}, fault, {request = request}) or reply
end

--- A candidate that counts its calls may stop at any size. Then it fails a case that it has passed, too.
local function has_stopped(remote, failure, first)
  return not FATAL[failure.kind] and (failure.kind == "unwritten" or failure.kind == "wrong")
    and remote:try(first).kind == failure.kind
end

local function within(limits, p)
  for name, limit in pairs(limits) do
    if p[name] > limit then
      return false
    end
  end
  return true
end

--- After a case that was slow to emulate, its largest size grows no further.
local function note_cost(problem, limits, p, reply)
  local names = tables.sort_stably(sizes.names(problem), function(a, b) return p[a] > p[b] end)
  if names[1] and (reply.instructions or 0) > SLOW_TO_EMULATE then
    limits[names[1]] = math.max(p[names[1]], ALWAYS_EMULATED)
  end
end

local function record(run, remote, request, reply)
  run.dependent = run.dependent or not reply.skipped and not reply.independent
  if reply.skipped then
    run.skipped = run.skipped or reply.skipped
  elseif not reply.kind then
    run.first_passed = run.first_passed or request
    table.insert(run.passed, request.p)
    table.insert(run.verdicts, reply)
  elseif reply.kind == "unsupported" then
    run.unsupported, run.refusal = run.unsupported + 1, run.refusal or reply.message
  else
    if #run.failed == 0 and run.first_passed and has_stopped(remote, reply, run.first_passed) then
      reply.kind, reply.message = "stale", "it is right at its first calls only\n" .. reply.message
    end
    table.insert(run.failed, request.p)
    table.insert(run.failures, reply)
    run.ended_by = FATAL[reply.kind] and reply.kind or nil
  end
end

--- A large case that fails is slow to explain, so once another has failed they are left out.
---@return gpu.conformance.Run
local function run_all(problem, remote, list)
  local run = {passed = {}, failed = {}, failures = {}, verdicts = {}, unsupported = 0}
  local limits = {}
  for _, request in ipairs(requests_for(problem, list)) do
    if run.ended_by or #run.failed > 0 and sizes.are_large(problem, request.p) then
      break
    end
    local reply = within(limits, request.p) and try_case(remote, request)
      or {skipped = "too large to emulate"}
    note_cost(problem, limits, request.p, reply)
    record(run, remote, request, reply)
  end
  run.not_run = #list - #run.passed - #run.failed - run.unsupported
  return run
end

--- With no GPU. Returns the sizes that stay untried, in words, if no case fails.
local function run_larger(problem, remote, run)
  for request in growth.requests(problem, run, remote.timeout) do
    local reply = remote:try(request)
    if not (reply.kind == "timeout" and reply.message:find("^in setup")) then -- the reference may be slow
      record(run, remote, request, tables.merge(reply, {request = request}))
    end
  end
  return #run.failed == 0 and #run.passed > 0 and growth.untried(problem, run) or nil
end

--- The failure to report: the first, but of the kind that larger cases show. With few warps a race may go
--- wrong in the same way every time, and one wrong element is always a multiple of its answer.
local function telling(failures)
  local kind = failures[1].kind
  for _, failure in ipairs(BY_VALUES[kind] and failures or {}) do
    kind = kind ~= "race" and (BY_VALUES[failure.kind] or failure.kind == "race") and failure.kind or kind
  end
  kind = kind == "reads out" and failures[#failures].kind == "stale" and "stale" or kind
  for _, failure in ipairs(failures) do
    if failure.kind == kind then
      return failure
    end
  end
  return failures[1]
end

--- The fields of a report that tell of the smallest failure.
local function investigate(spec, remote, run)
  local problem, failure = spec.problem, telling(run.failures)
  if not run.ended_by or run.ended_by == "crash" and spec.opts.isolate then
    failure = narrow.shrink(problem, function(request) return remote:try(request) end, failure)
    local try = remote:guarded(failure.request)
    failure = tables.merge(failure, guards.blame(try, failure, failure.request.side, failure.names or {}))
  end
  local others, seen = {}, {crash = failure.kind == "stray read"}
  seen[failure.kind] = true
  for _, other in ipairs(run.failures) do
    local is_same_fault = BY_VALUES[other.kind] and (BY_VALUES[failure.kind] or failure.kind == "race")
      or other.kind == "reads out" and failure.kind == "stale"
    if not (seen[other.kind] or is_same_fault) then
      seen[other.kind] = true
      table.insert(others, {kind = other.kind, case = report.case(problem, other.request.p)})
    end
  end
  local case = report.case(problem, failure.request.p)
  return {
    kind = failure.kind,
    shape = case.sizes,
    options = case.options,
    operand = failure.operand,
    message = failure.message,
    multiple_of = not run.ended_by and narrow.tiles(problem, run.passed, run.failed) or nil,
    others = others,
  }
end

--- The fields of a report on a run with no failure so far. A case may yet fail on the emulator.
local function emulate(spec, values, run)
  if not (native.device():find("^cuda") and spec.opts.emulate and spec.opts.isolate and #run.passed > 0) then
    return {others = {}}
  end
  local outcome = emulation.run(values, run, native.properties().arch)
  local failure = outcome.failure
  local found = {others = {}, emulated_cases = outcome.passed, not_emulated = outcome.obstacle}
  if failure then
    local case = report.case(spec.problem, failure.request.p)
    table.insert(run.failed, table.remove(run.passed))
    found.kind, found.message, found.operand = failure.kind, failure.message, failure.operand
    found.shape, found.options = case.sizes, case.options
  end
  return found
end

--- Puts a candidate through awkward sizes and every draw, with poison and guard pages round its tensors, in
--- a worker process. For a problem, `fn` gets `d` and `p`. For the name of an op, it gets the two inputs, the
--- output to fill, and the options as the op would take them. `tostring(report)` gives the smallest failing
--- case and the kind of fault.
---
---     local ok, report = gpu.conformance("gemv", function(a, x, y)
---       gpu.gemv(a, x, {out = y})
---     end)
---     print(ok, report)
---@param problem gpu.Problem|"gemm"|"gemv"|"conv2d"|"conv_input_grad"|"conv_weight_grad"
---@param fn function|gpu.HostFunction
---@param opts? gpu.ConformanceOptions
---@return boolean ok
---@return gpu.ConformanceReport report
local function conformance(problem, fn, opts)
  local spec = read_spec(problem, fn, opts)
  local on_gpu = native.device():find("^cuda") ~= nil
  local list = sizes.list(spec.problem, on_gpu)
  if #list == 0 then
    options.fail("conformance: no shape meets all of multiple_of, fixed and where")
  end
  local values = {caller = "conformance", problem = spec.problem, reset = spec.opts.reset,
    functions = {fn = spec.candidate}, seed = spec.opts.seed, timeout = spec.opts.timeout}
  local remote <close> = Remote.new(values, spec.opts.isolate)
  local run = run_all(spec.problem, remote, list)
  if not run.dependent and not run.ended_by then
    local judged = #run.passed + #run.failed + run.unsupported
    options.fail("conformance: %s: %s", spec.problem.name, judged > 0 and cases.INDEPENDENT or run.skipped)
  end

  local untried = not on_gpu and run_larger(spec.problem, remote, run) or nil
  local found = #run.failed > 0 and investigate(spec, remote, run)
  remote:dismiss()
  found = found or emulate(spec, values, run)
  found.refusal, found.emulated = run.refusal, native.properties().emulated
  found.passed, found.failed, found.unsupported = #run.passed, #run.failed, run.unsupported
  found.not_run = run.not_run
  found.ok = found.failed == 0 and found.passed > 0
  found.kind = found.kind or not found.ok and "unsupported" or nil
  found.unchecked = {untried}
  return found.ok, report.new(spec, found, run.verdicts)
end

return conformance
