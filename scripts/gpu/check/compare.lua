--- Decides whether a result meets an expectation. A right result costs one pass over the data on its own
--- device, and no temporary. Only a wrong one is explained, by further passes.
local causes = require "gpu.check.causes"
local comparison = require "gpu.check.comparison"
local diagnose = require "gpu.check.diagnose"
local expectation = require "gpu.check.expectation"
local format = require "gpu.format"
local hint = require "gpu.check.hint"
local map = require "gpu.check.map"
local marks = require "gpu.check.marks"
local native = require "gpu.native"

local compare = {}

local NO_DOUBT = 0.999 -- an excess this far inside the added atol is inside it however sums are rounded

local function shapes_agree(got, want)
  local shape = want.value.shape
  return #shape == 0 or table.concat(shape, "x") == table.concat(got.shape, "x")
end

--- The default atol grows with the answer's mean, which only a pass over it gives. So that pass compares with
--- the least atol, and a second one is needed only if the rest of it would not cover the worst excess.
local function tally_by_default(got, want, opts)
  local rtol, least = expectation.default_tolerances(want, got.dtype, 0)
  local compared = comparison.new {got = got, want = want.value, rtol = rtol, atol = least}
  local tally = compared:tally(opts)
  local mean = tally.answer_sum / math.max(got:numel(), 1)
  compared.atol = select(2, expectation.default_tolerances(want, got.dtype, mean))
  local added = compared.atol - least
  if tally.wrong == 0 or tally.excess < NO_DOUBT * added then
    tally.wrong, tally.zero_excess = 0, math.max(tally.zero_excess - added, 0)
  elseif added > 0 then
    tally = compared:tally(opts)
  end
  return compared, tally
end

--- Returns whether the result passes, its relative error, and the comparison and tally that say so.
local function decide(got, want)
  local norm_bound = want.norm_bound or math.huge
  local opts = {skip_unbounded = norm_bound < math.huge} -- what may be anything must not fail by the norm
  local compared, tally
  if want.bound then
    compared = comparison.new {got = got, want = want.value, bound = want.bound, rtol = 0, atol = 0}
    tally = compared:tally(opts)
  else
    compared, tally = tally_by_default(got, want, opts)
  end
  local relative = tally.error_norm == 0 and 0.0 or tally.error_norm / tally.answer_norm
  return tally.wrong == 0 and tally.error_norm <= norm_bound, relative, compared, tally
end

local function explain_wrong(found, compared, tally)
  local wrong = marks.of_comparison(compared, tally.wrong)
  local _ <close> = wrong.mask
  found.worst = diagnose.worst(compared, tally.worst)
  found.where, found.map = diagnose.where(wrong), map.draw(wrong)
  found.causes, found.kind = causes.find(compared, tally)
  found.hint = not compared.bound and not found.kind and hint.offer(compared, tally) or nil
  found.kind = found.kind or "wrong"
  found.unwritten = tally.poisoned
  local poison_is_nan = native.dtype_info(compared.got.dtype).kind == "float"
  found.not_finite = tally.nan + tally.infinite + (poison_is_nan and tally.poisoned or 0)
end

local function shape_mismatch(got, want)
  local got_shape, want_shape = format.shape(got.shape), format.shape(want.value.shape)
  return {
    ok = false, kind = "shape", count = got:numel(), total = got:numel(), unwritten = 0, not_finite = 0,
    mismatch = ("shapes differ: the result is %s and the answer is %s"):format(got_shape, want_shape),
  }
end

--- Whether a result meets an expectation.
---@param got gpu.Tensor
---@param want gpu.Expectation
---@return boolean
function compare.passes(got, want)
  return shapes_agree(got, want) and (got:numel() == 0 or (decide(got, want)))
end

--- Compares a result with an expectation, and says what is wrong.
---@param got gpu.Tensor
---@param want gpu.Expectation
---@return gpu.CheckReport fields
function compare.explain(got, want)
  if not shapes_agree(got, want) then
    return shape_mismatch(got, want)
  elseif got:numel() == 0 then
    return {ok = true, count = 0, total = 0, error = 0.0}
  end
  local ok, relative, compared, tally = decide(got, want)
  local found = {ok = ok, count = tally.wrong, total = got:numel(), error = relative}
  local norm_bound = want.norm_bound or math.huge
  found.error_limit = norm_bound / tally.answer_norm < math.huge and norm_bound / tally.answer_norm or nil
  found.share = math.max(tally.ratio, norm_bound > 0 and tally.error_norm / norm_bound or 0)
  found.zeros_pass = tally.zero_excess == 0 and tally.answer_norm <= norm_bound
  found.answer_is_zero = found.zeros_pass and tally.answer_norm == 0
  found.answer_is_nan = found.total > 1 and tally.nan_answers == found.total
  if tally.wrong > 0 then
    explain_wrong(found, compared, tally)
  elseif not ok then
    found.kind, found.unwritten, found.not_finite = "precision", 0, 0
  end
  return found
end

return compare
