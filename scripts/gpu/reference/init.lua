--- gpu.reference: for each op, the exact answer and the error that a correct implementation may have.
local options = require "gpu.options"
local products = require "gpu.reference.products"

return options.merge(require "gpu.reference.random", require "gpu.reference.reduce",
  require "gpu.reference.conv", {
    gemm = products.gemm,
    gemv = products.gemv,
  })
