--- gpu.reference: for each op, the exact answer and the error that a correct implementation may have.
local products = require "gpu.reference.products"
local tables = require "gpu.tables"

return tables.merge(require "gpu.reference.random", require "gpu.reference.reduce",
  require "gpu.reference.conv", {
    gemm = products.gemm,
    gemv = products.gemv,
  })
