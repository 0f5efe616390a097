-- An implementation that is asked for by name refuses what it cannot do, even with nothing to multiply.
local support = require "support"

local function ones(shape, dtype)
  return gpu.ones(shape, {dtype = dtype or "f16", device = "cpu"})
end

it("OpenBLAS refuses f16 with alpha = 0, and with no terms", function()
  for _, call in ipairs {
    function() gpu.gemm(ones {2, 2}, ones {2, 2}, {alpha = 0, impl = "openblas"}) end,
    function() gpu.gemm(ones {2, 0}, ones {0, 2}, {impl = "openblas"}) end,
    function() gpu.gemv(ones {2, 2}, ones {2}, {alpha = 0, impl = "openblas"}) end,
    function() gpu.gemv(ones {2, 0}, ones {0}, {impl = "openblas"}) end,
  } do
    gpu.assert_error(call, "unsupported: ")
  end
end)

it("what is supported still scales the output", function()
  for _, k in ipairs {0, 3} do
    local opts = {alpha = 0, beta = 2, out = ones({2, 2}, "f32"), impl = "openblas"}
    support.assert_equal(gpu.gemm(ones({2, k}, "f32"), ones({k, 2}, "f32"), opts):totable(), {{2, 2}, {2, 2}})
  end
end)

it("a GPU's convolution is refused on the CPU when there are no channels", function()
  local x, w = ones {1, 0, 4, 4}, ones {2, 0, 3, 3}
  gpu.assert_error(function() gpu.conv2d(x, w, {impl = "direct"}) end, "direct")
  support.assert_equal(gpu.conv2d(x, w):any():item(), false)
end)

it("each convolution that takes a dtype takes it with no channels", function()
  support.plan("sm_90a", function()
    for _, impl in ipairs {"direct", "tuned"} do
      gpu.conv2d(gpu.empty {1, 0, 4, 4}, gpu.empty {2, 0, 3, 3}, {impl = impl})
    end
  end)
end)
