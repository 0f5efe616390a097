-- 1x1 layers of 16-bit floats in NCHW, which tuned gives to gemm's kernel.
local cases = require "conv.cases"
local support = require "support"

support.needs_hopper()
before_each(function() gpu.seed(5) end)

it("is right with ragged tiles, with and without a bias", function()
  for _, dtype in ipairs {"f16", "bf16"} do
    cases.check_kernel("wgmma_gemm", {{3, 72, 8, 9}, {70, 72, 1, 1}, dtype = dtype, bias = dtype == "f16"})
  end
end)

it("adds the bias once, in large tiles and when the depth is split", function()
  for _, params in ipairs {{bm = 128, bn = 256, splits = 1}, {bm = 64, bn = 64, splits = 3}} do
    cases.check_kernel("wgmma_gemm", {{2, 200, 12, 22}, {136, 200, 1, 1}, dtype = "bf16", bias = true},
      params)
  end
end)

it("takes one sample, channel or filter, and one or three axes", function()
  for _, case in ipairs {
    {{1, 1, 8, 8}, {5, 1, 1, 1}}, {{2, 13, 64}, {1, 13, 1}}, {{2, 16, 2, 4, 8}, {3, 16, 1, 1, 1}},
  } do
    case.dtype, case.bias = "f16", true
    cases.check_kernel("wgmma_gemm", case)
  end
end)

it("takes views, or leaves them to another kernel", function()
  for _, operand in ipairs {"x", "w", "out"} do
    for _, view in ipairs {"first_spaced", "gapped", "first_shifted", "first_cropped", "last"} do
      cases.check("tuned", {{2, 16, 8, 8}, {8, 16, 1, 1}, dtype = "f16", bias = true, [operand] = view})
    end
  end
  cases.check("tuned", {{2, 16, 8, 8}, {8, 16, 1, 1}, dtype = "f16", x = "repeated", w = "repeated"})
end)
