--- Finds out why a result is wrong, by calling the candidate again with one thing changed.
local counts = require "gpu.timing.counts"
local check = require "gpu.check"
local diagnose = require "gpu.check.diagnose"
local expectation = require "gpu.check.expectation"
local Stage = require "gpu.judge.stage"
local native = require "gpu.native"
local outputs = require "gpu.judge.outputs"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"
local variations = require "gpu.judge.variations"

local experiments = {}

--- A wrong result that is to be explained.
---@class gpu.Failure
---@field calls gpu.Calls
---@field case gpu.Case
---@field finding gpu.Finding
---@field passed table<gpu.Case, true> the cases that the candidate has been right on
---@field on_old_outputs? boolean whether the outputs held what the call before had left
---@field untouched? boolean whether the outputs were left as they started
---@field results? table copies of the wrong results
---@field reruns? {ok: boolean, same: boolean}[] of the same case

local RERUNS = 4
local NEARLY_EQUAL = 0.01 -- a smaller error may be a rounding that happens to meet the old answer
local MARKER = 77 -- put in an output to see what is left unwritten; no answer is likely to be just that

experiments.REPLAYS = "it gives its old result after the inputs have changed"
experiments.PARTLY_OLD = "part of its result stays the same after the inputs have changed"
experiments.READS_OUT = "the result depends on what the output held before"
experiments.VARIES = "the same inputs give different results: a missing barrier, or a read before a write?"
experiments.SKIPS = "it does nothing when its output is already filled"

--- Whether some results are those of an earlier case.
---@param calls gpu.Calls
---@param results table
---@param earlier gpu.Case
---@return boolean
function experiments.repeats(calls, results, earlier)
  for name, want in pairs(earlier.answers) do
    local got = results[name]
    local same = type(want) == "function" and outputs.identical(got, (calls.accepted[earlier] or {})[name])
      or type(want) ~= "function" and got ~= nil and check.passes(got, want)
    if not same then
      return false
    end
  end
  return true
end

--- Whether each element of a wrong result is right either for these inputs or for the first case's.
---@param calls gpu.Calls
---@param finding gpu.Finding
---@return boolean
function experiments.is_partly_old(calls, finding)
  local got, new, old = finding.got, finding.want, calls.stage.first.answers[finding.name]
  local is_free = calls:may_keep_outputs() and not (calls.candidate.reset or calls.candidate.prepare)
  if not (is_free and tensors.is_float(got) and expectation.is(new) and expectation.is(old))
    or finding.report.kind == "shape" or finding.report.error < NEARLY_EQUAL or variations.are_whole(got) then
    return false
  end
  return native.scoped(function()
    local wide, before, now = got:to("f64"), old.value:to("f64"), new.value:to("f64")
    local either = native.where((wide - before):abs():gt((wide - now):abs()), now, before)
    local bound = old.bound and new.bound and old.bound:maximum(new.bound)
    return check.passes(got, bound and expectation.new {value = either, bound = bound} or either)
  end)
end

--- The elements that a call leaves alone, where all else that it computes is right. Spoils the results.
---@param calls gpu.Calls
---@param case gpu.Case
---@param start? number what those elements must be taken to hold; what they start with unless given
---@param marker? number
---@return "none"|"some"|"all"|nil left nil if it goes wrong in another way, as work in place does
---@return string? where
function experiments.left_alone(calls, case, start, marker)
  marker = marker or MARKER
  if not calls:attempt(case, marker) then
    return nil
  elseif calls:compare(case).ok then
    return "none"
  end
  local left, total, where = 0, 0, nil
  for _, target in ipairs(calls.targets) do
    local tensor = target.tensor
    if tensor.dtype ~= "bool" and (start or target.start ~= "poison") then
      local mask <close> = tensor:eq(marker)
      local count = tensors.count(mask)
      left, total = left + count, total + tensor:numel()
      where = where or count > 0 and diagnose.where(mask) or nil
      tensor:copy(native.where(mask, start or target.start --[[@as gpu.Tensor]], tensor))
    end
  end
  if left > 0 and calls:compare(case).ok then
    return "some", where
  end
  return left > 0 and left == total and "all" or nil
end

--- Calls the candidate on the same case some more. Another case runs in between, so that what it finds left
--- over is not always the same.
local function reruns(failure)
  local calls, case, stage = failure.calls, failure.case, failure.calls.stage
  if not failure.reruns then
    failure.reruns = {}
    for i = 1, RERUNS do
      local other = case == stage.first and stage.second or stage.first
      if i > RERUNS // 2 and not other.moved then
        calls:attempt(other)
      end
      local ran, name = calls:attempt(case), failure.finding.name
      local finding = ran and calls:compare(case) or {}
      local same = ran and outputs.agree(calls.results[name], failure.results[name], failure.finding.want)
      failure.reruns[i] = {ok = finding.ok, same = same, nearly_right = outputs.nearly_right(finding)}
    end
  end
  return failure.reruns
end

local function count(list, field)
  local total = 0
  for _, item in ipairs(list) do
    total = total + (item[field] and 1 or 0)
  end
  return total
end

-- Each experiment gives a kind and a sentence if it explains the failure, and may name a tensor.

local FEWEST_TO_TELL = 16 -- elements; fewer may all be left as they were by chance

local function replay(failure)
  local calls, case, passed = failure.calls, failure.case, failure.passed
  local first, second = calls.stage.first, calls.stage.second
  -- One that has just followed new contents may well give the same for -x as for x.
  for _, earlier in ipairs(case.earned and {} or {first, second}) do
    if earlier ~= case and passed[earlier] and experiments.repeats(calls, failure.results, earlier) then
      if failure.on_old_outputs and calls:passes(case) and calls:passes(earlier) then
        local report = failure.finding.report
        return (not report or report.total >= FEWEST_TO_TELL) and "stale" or nil, experiments.SKIPS
      end
      local has_followed = second and passed[second] and case ~= first and case ~= second
      return not (has_followed and calls:passes(first) and calls:passes(second)) and "stale" or nil,
        experiments.REPLAYS
    end
  end
  if case == second and not failure.on_old_outputs and experiments.is_partly_old(calls, failure.finding) then
    return "stale", experiments.PARTLY_OLD
  end
end

--- Whether three results are in a row, as sums into an accumulator that is never cleared are.
local function grows(results)
  if not (native.is_tensor(results[1]) and results[1].dtype ~= "bool") then
    return false
  end
  local first, second, third = results[1]:to("f64"), results[2]:to("f64"), results[3]:to("f64")
  local step = tensors.norm(second - first)
  return step > 0 and tensors.norm(third - 2 * second + first) < step / 10
end

--- Whether a case that the candidate was right on now goes wrong, and always in the same way.
local function has_stopped(failure)
  local calls, first, name, results = failure.calls, failure.calls.stage.first, failure.finding.name, {}
  for i = 1, 3 do
    if not failure.passed[first] or not calls:attempt(first) or calls:compare(first).ok then
      return false
    end
    results[i] = outputs.copy(calls.results)[name]
  end
  local want = first.answers[name]
  return outputs.agree(results[1], results[2], want) and outputs.agree(results[2], results[3], want)
    or grows(results)
end

local function stops_working(failure)
  local report = failure.finding.report
  if has_stopped(failure) then
    return "stale", "it is right at its first calls only: is there a counter or a sum that is never reset?"
  elseif (failure.untouched or report and report.kind == "unwritten" or failure.finding.got == nil)
    and (failure.passed[failure.case] or count(reruns(failure), "ok") > 0) then
    return "stale", "some of its calls do not do the work"
  end
end

local function needs_start(failure)
  local calls, case = failure.calls, failure.case
  if failure.on_old_outputs and count(reruns(failure), "ok") == RERUNS then
    local again = calls:passes(calls.stage.first) and not calls:passes(case, "old")
    return again and "reads out" or nil, experiments.READS_OUT
  end
end

local OUTLIER = 20 -- times its bound: where rounding errs by that much, it leaves few elements right

--- Atomics in a low precision vary too, but by a little, and in most elements.
local function varies(failure)
  local list, report = reruns(failure), failure.finding.report
  local imprecise = count(list, "nearly_right") + count(list, "ok") == RERUNS and count(list, "ok") < RERUNS
    and outputs.nearly_right(failure.finding) and (report.count > report.total / 10 or report.share < OUTLIER)
  if count(list, "same") < RERUNS and not imprecise or count(list, "ok") == RERUNS then
    if counts.is_emulated() then -- where a run repeats, and a race would have been seen
      return "stale", "the same inputs give different results: it keeps something from its earlier calls"
    end
    return "race", experiments.VARIES
  end
end

--- Whether the latest call, which is wrong, comes out otherwise when it is made again.
---@param calls gpu.Calls
---@param case gpu.Case
---@param finding gpu.Finding
---@return boolean
function experiments.is_race(calls, case, finding)
  return varies {calls = calls, case = case, finding = finding, results = outputs.copy(calls.results)} ~= nil
end

local SIDES = {"before the start", "past the end"}

--- The results of a call with zeros in every margin, but for poison in one of one slot's.
local function with_harmless_margins(failure, poisoned, side)
  local calls = failure.calls
  for _, slot in ipairs(calls.stage.slots) do
    for i, margin in ipairs {native.margins(slot.tensor)} do
      if not (poisoned and poisoned.serial == slot.serial and i == side) then
        tensors.bits(margin):fill(0)
      end
    end
  end
  local result = calls:attempt(failure.case) and outputs.copy(calls.results)[failure.finding.name]
  for _, slot in ipairs(calls.stage.slots) do
    native.mend(slot.tensor)
  end
  return result
end

local function reads_margin(failure)
  local want, harmless = failure.finding.want, with_harmless_margins(failure)
  if not harmless or outputs.agree(harmless, failure.results[failure.finding.name], want)
    or outputs.nearly_right(failure.finding) then
    return nil
  end
  for _, slot in ipairs(failure.calls.stage.slots) do
    for side, words in ipairs(SIDES) do
      if not outputs.agree(with_harmless_margins(failure, slot, side), harmless, want) then
        return "stray read", ("%s is read %s"):format(slot.name, words), slot.name
      end
    end
  end
end

local function needs_zeros(failure)
  local calls, case = failure.calls, failure.case
  if #calls.targets == 0 or not calls:passes(case, 0) then
    return nil
  end
  local left = experiments.left_alone(calls, case, 0)
  if left == "all" then
    return "stale", experiments.SKIPS
  elseif left == "some" then
    return "unwritten", "it leaves out elements whose answer is 0; if that is meant, start them as zeros"
  end
  return "reads out", ("the result is right only if %s starts as zeros, and it may hold anything"):format(
    failure.finding.name)
end

--- A case that is like another but for one value from index `kept + 1` on, along one dimension of one input.
local function with_tail(case, slot, dim, kept, value)
  local cut = case.contents[slot]:clone()
  cut:narrow(dim, kept + 1, cut.shape[dim] - kept):fill(value)
  return tables.merge(case, {contents = tables.merge(case.contents, {[slot] = cut})})
end

local LOUD = 1000 -- a single such term shows through the bound of a long sum

--- The shortest start of a dimension on which alone the result depends.
local function kept_length(failure, slot, dim)
  local calls, name, want = failure.calls, failure.finding.name, failure.finding.want
  local too_few, kept = -1, slot.tensor.shape[dim]
  local tried = kept - 1
  while tried > too_few do
    local case = with_tail(failure.case, slot, dim, tried, tensors.is_float(slot.tensor) and LOUD or 0)
    if calls:attempt(case) and outputs.agree(calls.results[name], failure.results[name], want) then
      kept = tried
    else
      too_few = tried
    end
    tried = (too_few + kept) // 2
  end
  return kept
end

local STOPS_SHORT = "the sum stops short: it lacks the last %d of %d steps, along dimension %d of %s"

local function stops_short(failure)
  local calls, case, stage = failure.calls, failure.case, failure.calls.stage
  for _, slot in ipairs(stage.answer and stage.slots or {}) do
    local readable = slot.role == "input" and case.contents[slot] ~= "poison" and slot.tensor.dtype ~= "bool"
    for dim, length in ipairs(readable and slot.tensor.shape or {}) do
      local kept = length > 1 and kept_length(failure, slot, dim) or length
      if kept > 0 and kept < length then
        local cut = with_tail(case, slot, dim, kept, 0)
        stage:restore(cut)
        local known, answers = pcall(stage.answer, cut)
        answers = known and Stage.own(answers)
        if answers and outputs.compare(failure.results, answers, nil, stage.data, calls.candidate.p).ok then
          return "dropped terms", STOPS_SHORT:format(length - kept, length, dim, slot.name)
        end
      end
    end
  end
end

local IN_FEW_BITS = 'is the sum kept in %s, or another step? To allow that, put t:to("%s") in the reference'
local CAUSES = {
  e4m3 = IN_FEW_BITS:format("e4m3", "e4m3"),
  e5m2 = IN_FEW_BITS:format("e5m2", "e5m2"),
  f16 = IN_FEW_BITS:format("f16", "f16"),
  bf16 = IN_FEW_BITS:format("bf16", "bf16"),
  f32 = "is a small term wrong, or is some step in TF32 or 16 bits?",
  f64 = "is a small term wrong, or is some step in f32?",
}
local ALLOW_TF32 = ' If the reference has a matrix product, precision = "tf32" allows TF32 there'
local TF32_LEAST, TF32_MOST = 2e-5, 5e-3 -- relative errors

--- The sentence about a result that is nearly right.
---@param finding gpu.Finding
---@param case gpu.Case
---@return string
function experiments.imprecision(finding, case)
  local report = finding.report --[[@as gpu.CheckReport]]
  if case.draw and case.draw.name == "integers" and report.worst and report.worst.bound == 0 then
    return "small integers should give the exact answer; for a method such as Winograd's, pass exact = false"
  end
  local like_tf32 = finding.got.dtype == "f32" and report.error > TF32_LEAST and report.error < TF32_MOST
  return "it is nearly right: " .. CAUSES[finding.got.dtype] .. (like_tf32 and ALLOW_TF32 or "")
end

local function imprecise(failure)
  local want = failure.finding.want
  -- An answer that must be met exactly has no precision to lose.
  local exact = expectation.is(want) and want.condition == 0 and not failure.case.draw.model
  if outputs.nearly_right(failure.finding) and not exact then
    return "precision", experiments.imprecision(failure.finding, failure.case)
  end
end

local ANY = {wrong = true, nan = true, precision = true, unwritten = true, scaled = true, transposed = true}

--- In order of precedence. `after` has the kinds that gpu.check gives to a result with that fault.
local EXPERIMENTS = {
  {explain = replay, after = ANY},
  {explain = stops_working, after = ANY},
  {explain = needs_start, after = ANY},
  {explain = varies, after = ANY},
  {explain = reads_margin, after = {wrong = true, nan = true}},
  {explain = needs_zeros, after = {wrong = true, nan = true, unwritten = true}},
  {explain = stops_short, after = {wrong = true, scaled = true, precision = true}},
  {explain = imprecise, after = {wrong = true, precision = true}},
}

local NOT_THE_OP = "\nthe reference's op takes such data; if the kernel need not, use gpu.reference.of"

--- Keeps the wrong results. A failure that does not need the old outputs is plainer without them.
local function take_evidence(failure)
  local calls = failure.calls
  failure.results, failure.untouched = outputs.copy(calls.results), calls:left_untouched()
  local afresh = failure.on_old_outputs and calls:attempt(failure.case) and calls:compare(failure.case)
  if afresh and not afresh.ok then
    failure.finding, failure.on_old_outputs = afresh, false
    take_evidence(failure)
  end
  failure.finding.got = failure.results[failure.finding.name]
end

--- The verdict on a wrong result, which must be the candidate's latest.
---@param failure gpu.Failure
---@return gpu.Verdict
function experiments.explain(failure)
  take_evidence(failure)
  local finding, case = failure.finding, failure.case
  local seen = finding.report and finding.report.kind or "wrong"
  seen = case.earned and seen == "scaled" and "wrong" or seen -- by the sign that it has ignored
  local found = {kind = ANY[seen] and seen or "wrong", message = finding.message}
  found.operand = tostring(finding.name)
  for _, experiment in ipairs(EXPERIMENTS) do
    local kind, sentence, operand
    if experiment.after[seen] then
      kind, sentence, operand = experiment.explain(failure)
    end
    if kind then
      found = {kind = kind, operand = operand or found.operand, message = sentence .. "\n" .. found.message}
      break
    end
  end
  if case ~= failure.calls.stage.first and found.kind ~= "stale" then
    found.message = ("on %s: %s%s"):format(case.text, found.message, case.earned and NOT_THE_OP or "")
  end
  found.error = finding.error
  return found
end

return experiments
