-- Planted faults in a CUDA kernel that leave the GPU's context alive.
local gallery = require "check.gallery"
local support = require "support"

support.needs_gpu()

local ONE = {m = 1, n = 1, k = 1}

it("passes the kernel with no fault", function()
  assert(gpu.conformance("gemm", gallery.kernel("none"), {vary = true}))
end)

gallery.show({
  {"unwritten_edge", kind = "unwritten", shape = ONE, multiple_of = {n = 16}},
  {"dropped_tail", kind = "dropped terms", shape = ONE, multiple_of = {k = 16}},
  {"transposed", kind = "transposed", shape = {m = 2, n = 2, k = 1}},
  {"square_only", kind = "wrong", says = "row 2"},
  {"short_index", large = true, kind = "unwritten", shape = {m = 64, n = 1025, k = 1}},
  {"no_barrier_after_loads", large = true, kind = "race", says = "a missing barrier"},
  {"no_barrier_after_sums", large = true, kind = "race", says = "a missing barrier"},
  {"hidden_tf32", kind = "precision", shape = ONE, says = "TF32"},
  {"f16_sum", opts = {dtype = "f16"}, kind = "precision", says = "is the sum kept in f16?"},
  {"nan_output", kind = "nan", shape = {m = 1, n = 32, k = 1}, says = "column 32 only; NaN"},
  {"modified_input", kind = "modified input", operand = "a", shape = ONE},
  {"reads_out", kind = "reads out", shape = ONE},
  {"ignores_alpha", opts = {vary = {"alpha"}}, options = {alpha = -2, beta = 0}, says = "times -0.5"},
}, {isolate = false})
