--- Runs the kernel on one case and names its fault. This is the part that runs in the worker.
local Problem = require "gpu.conformance.problem"
local cases = require "gpu.conformance.cases"
local check = require "gpu.check"
local diagnose = require "gpu.check.diagnose"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local ops = require "gpu.conformance.ops"
local place = require "gpu.conformance.place"
local status = require "gpu.status"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

---@class gpu.conformance.Fault
---@field kind gpu.FaultKind|"unsupported"
---@field message string
---@field operand? string

---@class gpu.conformance.Rig The kernel, and the tensors that it is given.
---@field spec gpu.conformance.Spec
---@field fn function
---@field placed table<string, gpu.conformance.Placed>
---@field problems {integers: gpu.conformance.Problem, reals: gpu.conformance.Problem}

local RERUNS = 4 -- of a wrong result, to see whether it is always the same
local OUTPUT_MARGIN = 77 -- round inputs it is 0, and what a stray thread makes of zeros must show

--- Runs the kernel, and returns its output on the CPU.
local function run(rig, problem, old_output)
  local output, stored = rig.spec.op.names[3], {}
  for name, placed in pairs(rig.placed) do
    stored[name] = placed.tensor:copy(name == output and old_output or problem.stored[name])
  end
  rig.fn(problem:arguments(stored))
  native.sync()
  return place.view(stored[output]:to("cpu"), rig.spec.layout[output])
end

local function stray_write(rig)
  for _, name in ipairs(tables.sorted_keys(rig.placed)) do
    local damage = rig.placed[name].damage()
    if damage then
      return {kind = "stray write", operand = name, message = ("%s of %s"):format(damage, name)}
    end
  end
end

local function modified_input(rig, problem)
  for _, name in ipairs(tables.sorted_keys(rig.placed)) do
    if name ~= rig.spec.op.names[3] then
      local now <close> = rig.placed[name].tensor:to("cpu")
      local changes <close> = tensors.changes(now, problem.stored[name])
      if tensors.count(changes) > 0 then
        local where = diagnose.where(place.view(changes, rig.spec.layout[name]))
        return {kind = "modified input", operand = name, message = ("%s was written: %s"):format(name, where)}
      end
    end
  end
end

-- Each of the next four is an experiment on a wrong result, which gives a sentence if it explains it.

--- Sums in another order may differ by two bounds; small integers may not differ at all. Either data runs
--- in between, so that whatever the kernel finds left over from its last run is not always the same.
local function varies(rig, problem, got)
  local bound = problem:whole(problem.want, got.shape).bound
  local first = expectation.new {value = got:to("f64"), bound = bound * 2}
  for i = 1, RERUNS do
    run(rig, i % 2 == 0 and rig.problems.integers or rig.problems.reals)
    if not check.check(run(rig, problem), first) then
      return "the same inputs give different results: a missing barrier, or memory read before it is written?"
    end
  end
end

local function reads_out(rig, problem)
  if problem:reads_out() then
    return nil
  end
  local name = rig.spec.op.names[3]
  for _, each in pairs(rig.problems) do
    if not each:passes(run(rig, each, each.stored[name]:clone():fill(0))) then
      return nil
    end
  end
  return ("the result is right only if %s starts as zeros; with no beta, it may hold anything"):format(name)
end

--- Tries the sums that stop at the last multiple of each power of two. Integers would match one by chance.
local function stops_short(rig)
  local problem = rig.problems.reals
  local op, got, stored = rig.spec.op, run(rig, problem), tables.merge(problem.stored)
  stored[op.names[2]] = stored[op.names[2]]:clone()
  local _, second = problem:arguments(stored)
  local length, tile, tried = second.shape[op.summed], 1, nil
  if problem:passes(got) then
    return nil
  end
  while tried ~= 0 do
    local kept = (length - 1) // tile * tile
    if kept ~= tried then
      second:narrow(op.summed, kept + 1, length - kept):fill(0)
      if problem:passes(got, problem:answer(stored)) then
        return ("the sum stops short: it lacks the last %d of %d steps"):format(length - kept, length)
      end
    end
    tile, tried = 2 * tile, kept
  end
end

local SUSPECTS = {
  f16 = "is the sum kept in f16?",
  bf16 = "is the sum kept in bf16?",
  f32 = 'are the operands cut to TF32 or 16 bits? If TF32 is meant, pass precision = "tf32"',
  f64 = "is some of the arithmetic in f32?",
}

--- Whether no error is more than a twentieth of a typical answer.
local function nearly_right(got, want)
  local typical = tensors.reduce(want.value, "norm2") / math.sqrt(got:numel())
  return tensors.reduce(got:to("f64") - want.value, "amax") < typical / 20
end

local function imprecise(rig, problem, got, report)
  if problem.data == "integers" then
    return problem:passes(got, problem.loose)
      and "small integers should give the exact answer; for a method such as Winograd's, pass exact = false"
  elseif SUSPECTS[rig.spec.dtype] and nearly_right(got, problem:whole(problem.want, got.shape)) then
    return ("right on small integers, but to only %.0f bits on real values: %s"):format(
      -math.log(report.error, 2), SUSPECTS[rig.spec.dtype])
  end
end

--- `after` has the kinds that gpu.check gives to a result with that fault.
---@type {kind: gpu.FaultKind, explain: function, after: table<string, boolean>}[]
local EXPERIMENTS = {
  {kind = "race", explain = varies, after = {wrong = true, nan = true, precision = true}},
  {kind = "reads out", explain = reads_out, after = {wrong = true, nan = true, unwritten = true}},
  {kind = "precision", explain = imprecise, after = {wrong = true, precision = true}},
  {kind = "dropped terms", explain = stops_short, after = {wrong = true, scaled = true}},
}

local function wrong_result(rig, problem, got)
  if problem:passes(got) then
    return nil
  end
  local _, report = check.check(got, problem:whole(problem.want, got.shape))
  local output = rig.spec.op.names[3]
  local fault = {kind = report.kind, operand = output, message = ("%s: %s"):format(output, report)}
  for _, experiment in ipairs(EXPERIMENTS) do
    local explanation = experiment.after[report.kind] and experiment.explain(rig, problem, got, report)
    if explanation then
      fault.kind, fault.message = experiment.kind, explanation .. "\n" .. fault.message
      break
    end
  end
  return fault
end

--- A fault in memory comes first, since it may be the cause of a wrong result.
local function examine(rig)
  for _, problem in ipairs {rig.problems.integers, rig.problems.reals} do
    local ran, got = pcall(run, rig, problem)
    if not ran then
      local kind = status.of_error(got)
      return kind == "crash" and error(got, 0) or {kind = kind, message = tostring(got)}
    end
    local fault = modified_input(rig, problem) or wrong_result(rig, problem, got)
    if fault then
      return stray_write(rig) or fault
    end
  end
  return stray_write(rig)
end

--- The worker's service.
---@param values {fn: function, spec: gpu.conformance.Spec} the spec comes without its `op`
---@return table methods
local function judge(values)
  local spec = tables.merge(values.spec, {op = ops[values.spec.name]})
  local latest, problems -- a case is tried several times in a row
  local methods = {}

  ---@param request {case: gpu.conformance.Case, surround: table} by operand, and at [1] for the others
  ---@return gpu.conformance.Fault?
  function methods.try(request)
    local case, text = request.case, cases.text(spec.op, request.case)
    if text ~= latest then
      problems = {integers = Problem.new(spec, case, "integers"), reals = Problem.new(spec, case, "reals")}
      latest = text
    end
    local placed = {}
    for name, t in pairs(problems.reals.stored) do
      local surround = request.surround[name] or request.surround[1]
      placed[name] = place.new(t.shape, t.dtype, surround, name == spec.op.names[3] and OUTPUT_MARGIN or 0)
    end
    local fault = examine {spec = spec, fn = values.fn, placed = placed, problems = problems}
    for _, each in pairs(placed) do
      each.tensor:free()
    end
    return fault
  end

  return methods
end

return judge
