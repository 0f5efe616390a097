--- How many terms a sum could lack and still meet its bound.
local tensors = require "gpu.check.tensors"

local blind = {}

--- Fewer missing terms than this are not worth a warning.
blind.FEWEST = 32

--- Solves m |mean term| + sqrt(m) rms = allowed. A fault that drops terms drops them from every sum, so the
--- sharpest sum decides. It leaves its temporaries to the caller's scope.
---@param allowed gpu.Tensor the bound on each sum
---@param total gpu.Tensor
---@param norm gpu.Tensor the 2-norm of each sum's terms
---@param length integer how many terms each has
---@return integer
function blind.terms(allowed, total, norm, length)
  if total:numel() == 0 then
    return 0
  end
  local mean, rms = total:abs() / length, norm / math.sqrt(length)
  local root = 2 * allowed / (rms + (rms * rms + 4 * mean * allowed):sqrt())
  return math.floor(math.min(tensors.survey(root).least ^ 2, length))
end

--- The warning for a bound that `terms` could go missing under, if they are many.
---@param terms? integer
---@return string?
function blind.sentence(terms)
  if not terms or terms < blind.FEWEST then
    return nil
  end
  local step = math.tointeger(10 ^ (#tostring(terms) - 2))
  local sentence = "this bound cannot tell a sum that lacks %d of its terms; gpu.problem tries sharper data"
  return sentence:format(terms // step * step)
end

return blind
