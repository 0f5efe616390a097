--- What the wrong elements of a result have in common.
local tensors = require "gpu.check.tensors"

local causes = {}

---@class gpu.Evidence
---@field got gpu.Tensor the result as it came
---@field wide gpu.Tensor the result in f64
---@field answer gpu.Tensor
---@field bound gpu.Tensor
---@field wrong gpu.Tensor
---@field count integer

--- A sentence about the wrong elements that are in `mask`, or nil if none is.
local function share(evidence, mask, what)
  local count = tensors.count(evidence.wrong * mask)
  if count > 0 then
    return count == evidence.count and what or ("%d of them: %s"):format(count, what)
  end
end

local OWN_ROUNDING = 1e-14 -- of making a candidate in f64, which matters where the bound is 0

local function matches(candidate, evidence)
  local allowed = evidence.bound + evidence.answer:abs() * OWN_ROUNDING
  return tensors.reduce((candidate - evidence.answer):abs() - allowed, "max") <= 0
end

local function unwritten(evidence)
  return share(evidence, tensors.poisoned(evidence.got), "never written (or made from unwritten memory)")
end

local function nan(evidence)
  return share(evidence, evidence.wide:isnan() * tensors.poisoned(evidence.got):eq(false), "NaN")
end

local function infinite(evidence)
  return share(evidence, evidence.wide:abs():eq(math.huge), "infinite")
end

--- A few zeros among wrong integers are chance.
local function zero(evidence)
  local mask = evidence.wide:eq(0)
  if 2 * tensors.count(evidence.wrong * mask) > evidence.count then
    return share(evidence, mask, "exactly zero, so perhaps never written")
  end
end

--- Of each matrix: the right values, stored by columns.
local function transposed(evidence)
  local shape = evidence.wide.shape
  local rank = #shape
  if rank >= 2 then
    shape[rank], shape[rank - 1] = shape[rank - 1], shape[rank]
    if matches(evidence.wide:reshape(shape):t(), evidence) then
      return "the result equals the transpose of the answer"
    end
  end
end

--- A factor this near to 1 is lost precision, which on constant data is the same everywhere.
local LEAST_SCALING = 0.02

local function scaled(evidence)
  local norm = tensors.norm(evidence.answer)
  local factor = tensors.reduce(evidence.wide * (evidence.answer / norm), "sum") / norm
  local telling = evidence.count > 1 and factor ~= 0 and math.abs(factor - 1) > LEAST_SCALING
  if telling and matches(evidence.wide / factor, evidence) then
    return ("the result equals the answer times %.7g"):format(factor)
  end
end

-- The likelier to be the fault itself, the earlier. Those with no kind are only worth a mention.
local DETECTORS = {
  {detect = unwritten, kind = "unwritten"},
  {detect = nan, kind = "nan"},
  {detect = infinite},
  {detect = zero},
  {detect = transposed, kind = "transposed"},
  {detect = scaled, kind = "scaled"},
}

--- Looks for known kinds of fault.
---@param got gpu.Tensor
---@param answer gpu.Tensor in f64
---@param bound gpu.Tensor
---@param wrong gpu.Tensor mask with at least one element set
---@return string[] sentences
---@return string? kind that of the first
function causes.find(got, answer, bound, wrong)
  local evidence = {got = got, answer = answer, bound = bound, wrong = wrong}
  evidence.wide, evidence.count = got:to("f64"), tensors.count(wrong)
  local sentences, kind = {}, nil
  for _, detector in ipairs(DETECTORS) do
    local sentence = detector.detect(evidence)
    sentences[#sentences + 1] = sentence
    kind = kind or sentence and detector.kind
  end
  return sentences, kind
end

return causes
