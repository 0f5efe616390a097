--- What the wrong elements of a result have in common.
local causes = {}

--- A sentence about `count` of the wrong elements, or nil if that is none.
local function share(tally, count, what)
  if count > 0 then
    return count == tally.wrong and what or ("%d of them: %s"):format(count, what)
  end
end

local function unwritten(tally)
  return share(tally, tally.poisoned, "never written (or made from unwritten memory)")
end

local function nan(tally)
  return share(tally, tally.nan, "NaN")
end

local function infinite(tally)
  return share(tally, tally.infinite, "infinite")
end

--- A few zeros among wrong integers are chance.
local function zero(tally)
  if 2 * tally.zero > tally.wrong then
    return share(tally, tally.zero, "exactly zero, so perhaps never written")
  end
end

local LARGEST_COPY = 1 << 24 -- elements

--- Of each matrix: the right values, stored by columns. A large result is tried only if that takes no copy.
local function transposed(_, compared)
  local got, shape = compared.got, compared.got.shape
  local rank = #shape
  if rank < 2 then
    return nil
  end
  shape[rank], shape[rank - 1] = shape[rank - 1], shape[rank]
  local affordable = got:numel() <= LARGEST_COPY or pcall(got.view, got, shape)
  if affordable and compared:with({got = got:reshape(shape):t()}):tally().wrong == 0 then
    return "the result equals the transpose of the answer"
  end
end

--- A factor this near to 1 is lost precision, which on constant data is the same everywhere.
local LEAST_SCALING = 0.02
local OWN_ROUNDING = 1e-9 -- of the long sums that find the factor, which matters where the bound is 0

local function scaled(tally, compared)
  local norm = tally.answer_norm
  if tally.wrong == 1 or norm == 0 or tally.error_norm ~= tally.error_norm then
    return nil
  end
  local factor = compared:tally({weight = 1 / norm}).product / norm
  local telling = factor ~= 0 and math.abs(factor - 1) > LEAST_SCALING
  if telling and compared:tally({scale = 1 / factor, rtol = compared.rtol + OWN_ROUNDING}).wrong == 0 then
    return ("the result equals the answer times %.7g"):format(factor)
  end
end

-- The likelier to be the fault itself, the earlier. Those with no kind are only worth a mention.
---@type {detect: (fun(tally: gpu.native.Tally, compared: gpu.check.Comparison): string?), kind?: string}[]
local DETECTORS = {
  {detect = unwritten, kind = "unwritten"},
  {detect = nan, kind = "nan"},
  {detect = infinite},
  {detect = zero},
  {detect = transposed, kind = "transposed"},
  {detect = scaled, kind = "scaled"},
}

--- Looks for known kinds of fault.
---@param compared gpu.check.Comparison
---@param tally gpu.native.Tally its tally, with at least one wrong element
---@return string[] sentences
---@return string? kind that of the first
function causes.find(compared, tally)
  local sentences, kind = {}, nil
  for _, detector in ipairs(DETECTORS) do
    local sentence = detector.detect(tally, compared)
    sentences[#sentences + 1] = sentence
    kind = kind or sentence and detector.kind
  end
  return sentences, kind
end

return causes
