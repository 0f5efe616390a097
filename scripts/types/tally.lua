---@meta

---@class gpu.native
local native = {}

--- What the elements of a result add up to, against an answer.
---@class gpu.native.Tally
---@field wrong integer the elements beyond their bounds
---@field poisoned integer of the wrong ones, as are the next three
---@field nan integer other than poison
---@field infinite integer
---@field zero integer
---@field worst? integer the row-major number of the first wrong element with the most `excess`
---@field excess number its error less its bound, where NaN is more than any number; 0 if none is wrong
---@field ratio number the largest error over its bound, among finite elements
---@field error_norm number
---@field nan_answers integer
---@field finite_answers integer
---@field answer_norm number of the answer's finite elements, as are the next four
---@field least number 0 if there are none
---@field greatest number likewise
---@field answer_sum number of their sizes
---@field product number the sum of got * want * weight
---@field zero_excess number the most by which a result of zeros would exceed a bound, or 0

--- An element may be off by bound + rtol * |want| + atol.
---@class gpu.native.TallyOptions
---@field bound? gpu.Tensor in f64
---@field rtol? number
---@field atol? number
---@field mask? gpu.Tensor contiguous bools in the result's shape, set to whether each element is wrong
---@field scale? number multiplies the result first
---@field weight? number
---@field bitwise? boolean gives only `wrong`: the elements that differ in any bit
---@field skip_unbounded? boolean leaves elements whose bound is infinite out of `error_norm`

--- Compares a result with an answer in one pass on the result's device, and waits for it. The answer and the
--- bound are broadcast, and cross in pieces if they are on another device.
---@param got gpu.Tensor
---@param want? gpu.Tensor nil stands for poison
---@param opts? gpu.native.TallyOptions
---@return gpu.native.Tally
function native.tally(got, want, opts) end
