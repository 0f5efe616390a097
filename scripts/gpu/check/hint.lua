--- What to offer when a result narrowly misses the default tolerance, which suits only a few operations.
local hint = {}

local LARGEST_ERROR = 0.05 -- of the whole, relative to the answer: more is no matter of rounding
local LARGEST_ATOL = 0.1 -- over the answer's root mean square: more would excuse a few elements that are junk
local SPREAD = 2 -- rtol over the error of the whole, so that it covers most elements and atol the rest

--- The least number of one significant digit that is at least `x`, as a script would write it.
local function round_up(x)
  local digit, exponent = ("%.0e"):format(x):match("(%d)e(.*)")
  digit, exponent = tonumber(digit), tonumber(exponent)
  if tonumber(digit .. "e" .. exponent) < x then
    digit, exponent = digit % 9 + 1, exponent + digit // 9
  end
  return digit .. "e" .. exponent
end

--- Advice with tolerances that the result meets, or nil if its errors do not look like rounding.
---@param compared gpu.check.Comparison with the default tolerances
---@param tally gpu.native.Tally its tally
---@return string?
function hint.offer(compared, tally)
  local relative = tally.error_norm / tally.answer_norm
  if compared.rtol == 0 or relative ~= relative or relative > LARGEST_ERROR then
    return nil
  end
  local rtol = round_up(math.max(compared.rtol, SPREAD * relative))
  local needed = compared.atol + compared:tally({rtol = tonumber(rtol)}).excess
  if needed <= LARGEST_ATOL * tally.answer_norm / math.sqrt(compared.got:numel()) then
    return ("if this is only rounding, derive the bound with gpu.reference.of(fn, ...); "
      .. "gpu.approx(want, {rtol = %s, atol = %s}) would pass"):format(rtol, round_up(needed * 1.01))
  end
end

return hint
