--- gpu.conformance: runs a kernel on the cases that break kernels, and narrows down what fails.
local cases = require "gpu.conformance.cases"
local interrupt = require "gpu.interrupt"
local judge = require "gpu.conformance.judge"
local narrow = require "gpu.conformance.narrow"
local native = require "gpu.native"
local options = require "gpu.options"
local read_spec = require "gpu.conformance.spec"
local report = require "gpu.conformance.report"
local status = require "gpu.status"
local tables = require "gpu.tables"
local worker = require "gpu.worker"

--- After one of these, the other cases would cost much and tell nothing new.
local FATAL = {crash = true, timeout = true, compile = true}

--- A stand-in for a worker, which runs the judge in this process.
local function in_process(values)
  local methods = judge(values)
  return setmetatable({}, {
    __close = function() end,
    __index = {
      call = function(_, method, argument)
        local ok, value = pcall(methods[method], argument)
        return ok and {status = "ok", value = value} or {status = status.of_error(value), message = value}
      end,
    },
  })
end

local function open_runner(spec, fn)
  local values = {fn = fn, spec = tables.merge(spec)}
  values.spec.op, values.spec.where = nil, nil
  if not spec.isolate then
    return in_process(values)
  end
  return worker.new("gpu.conformance.judge", worker.parcel("conformance", values))
end

--- Runs each case against both guards. Sorts the cases by outcome, and keeps the first failure of each kind.
--- A large case that fails is slow to explain, so once another has failed they are left out.
local function run_all(op, list, try)
  local run, seen = {passed = {}, failed = {}, unsupported = {}, failures = {}}, {}
  for _, case in ipairs(list) do
    if run.ended_by or #run.failed > 0 and cases.is_large(op, case) then
      break
    end
    local guard, fault = "end", try(case, {"end"})
    if not fault then
      guard, fault = "start", try(case, {"start"})
    end
    if not fault then
      table.insert(run.passed, case)
    elseif fault.kind == "unsupported" then
      table.insert(run.unsupported, case)
      run.refusal = run.refusal or fault.message
    else
      table.insert(run.failed, case)
      if not seen[fault.kind] then
        table.insert(run.failures, tables.merge(fault, {case = case, guard = guard}))
      end
      seen[fault.kind], run.ended_by = true, FATAL[fault.kind] and fault.kind
    end
  end
  return run
end

--- The fields of a report that tell of the smallest failure.
local function investigate(spec, try, run)
  local failure = run.failures[1]
  local can_go_on = not run.ended_by or (run.ended_by == "crash" and spec.isolate)
  if can_go_on then
    failure = narrow.blame(spec, try, narrow.shrink(spec, try, failure))
  end
  local others = {}
  for _, other in ipairs({table.unpack(run.failures, 2)}) do
    -- With few warps a race may go wrong in the same way every time, and show itself only in a larger case.
    if other.kind == "race" and (failure.kind == "wrong" or failure.kind == "nan") then
      local proof = ("at %s %s"):format(cases.text(spec.op, other.case), other.message:match("[^\n]*"))
      failure = tables.merge(failure, {kind = "race", message = proof .. "\n" .. failure.message})
    else
      others[#others + 1] = {kind = other.kind, case = other.case}
    end
  end
  return {
    kind = failure.kind,
    shape = failure.case.sizes,
    options = failure.case.options,
    operand = failure.operand,
    message = failure.message,
    multiple_of = not run.ended_by and narrow.tiles(spec.op, run.passed, run.failed) or nil,
    others = others,
  }
end

--- Puts a kernel through awkward shapes, with small integers and with real values, on guarded tensors, in a
--- worker process. `fn` gets the op's two inputs, the output to fill, and the options as the op would take
--- them. `tostring(report)` gives the smallest failing shape and the kind of fault.
---
---     local ok, report = gpu.conformance("gemv", function(a, x, y)
---       gpu.gemv(a, x, {out = y})
---     end)
---     print(ok, report)
---@param op "gemm"|"gemv"|"conv2d"
---@param fn fun(a: gpu.Tensor, b: gpu.Tensor, out: gpu.Tensor, opts: table)
---@param opts? gpu.ConformanceOptions
---@return boolean ok
---@return gpu.ConformanceReport report
local function conformance(op, fn, opts)
  local spec = read_spec(op, opts)
  options.argument("conformance", "fn", fn, {type = "function"})
  local list = cases.list(spec, native.device() ~= "cpu")
  if #list == 0 then
    options.fail("conformance: no shape meets all of multiple_of, fixed and where")
  end

  local runner <close> = open_runner(spec, fn)
  local function try(case, surround)
    local outcome = runner:call("try", {case = case, surround = surround}, spec.timeout)
    if interrupt.requested() then -- it is no fault of the kernel's
      error("interrupted", 0)
    elseif outcome.status == "ok" then
      return outcome.value
    end
    return {kind = outcome.status, message = tostring(outcome.message)}
  end
  local run = run_all(spec.op, list, try)

  local found = #run.failed > 0 and investigate(spec, try, run) or {others = {}}
  found.op, found.dtype, found.refusal = op, spec.dtype, run.refusal
  found.passed, found.failed, found.unsupported = #run.passed, #run.failed, #run.unsupported
  found.not_run = #list - found.passed - found.failed - found.unsupported
  found.ok = found.failed == 0 and found.passed > 0
  found.kind = found.kind or not found.ok and "unsupported" or nil
  return found.ok, report.new(found)
end

return conformance
