--- gpu.reference: for each op, the exact answer and the error that a correct implementation may have.
return {
  gemm = require "gpu.reference.gemm",
}
