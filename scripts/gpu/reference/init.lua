--- gpu.reference: for each op, the exact answer and the error that a correct implementation may have.
local options = require "gpu.options"

return options.merge(require "gpu.reference.random", {
  gemm = require "gpu.reference.gemm",
})
