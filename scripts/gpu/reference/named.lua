--- What the reference of one op, such as gpu.reference.gemm, says of itself.

---@class gpu.reference.Expectation: gpu.Expectation
---@field operands? gpu.Tensor[] the caller's tensors that it was computed from
---@field again? fun(): gpu.reference.Expectation computes it afresh from their present contents
---@field named? boolean whether it is the reference of one op, and not of a function
---@field condition? number the derived errors' 2-norm, in roundings of the answer's
---@field blind? string what the bound is too loose to tell

--- Notes that `want` was computed from `operands`, by `compute(...)`.
---@param want gpu.Expectation
---@param operands gpu.Tensor[]
---@param compute function
---@param ... any
---@return gpu.reference.Expectation want
return function(want, operands, compute, ...)
  ---@cast want gpu.reference.Expectation
  local arguments = table.pack(...)
  want.operands, want.named = operands, true
  function want.again()
    return (compute(table.unpack(arguments, 1, arguments.n)))
  end
  return want
end
