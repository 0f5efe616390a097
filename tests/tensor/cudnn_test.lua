-- cuDNN as a baseline for reductions.
local support = require "support"

support.needs_gpu()
support.needs_impl("reduce", "cudnn")
before_each(function() gpu.seed(1) end)

local CUDNN = {impl = "cudnn"}

for _, dtype in ipairs {"f16", "f32", "f64"} do
  it("agrees with the reference in " .. dtype, function()
    local x = gpu.rand({5, 12, 3}, {dtype = dtype}) + 0.5
    x[2]:copy(-x[2])
    for _, name in ipairs {"sum", "mean", "prod", "min", "max", "amax", "norm1", "norm2"} do
      for dim = 0, 3 do
        local along = dim > 0 and dim or nil
        local input = (along or name ~= "prod") and x or x[1] -- a longer product would leave f16's range
        gpu.assert_close(input[name](input, along, CUDNN), input[name](input, along, {impl = "reference"}))
      end
    end
  end)
end

it("gives NaN as the extreme, wherever it stands", function()
  for _, place in ipairs {1, 500, 1000} do
    local x = gpu.rand {1000}
    x[place] = 0 / 0
    assert(x:max(CUDNN):isnan():item() and x:min(CUDNN):isnan():item())
  end
end)

it("sums 2e7 ones", function()
  assert(gpu.ones {2e7}:sum(CUDNN):item() == 2e7)
end)

it("says what it does not support", function()
  local x = gpu.ones {4, 6}
  gpu.assert_error(function() x:var(CUDNN) end, "unsupported: cudnn does not do var")
  gpu.assert_error(function() x:to("bf16"):sum(CUDNN) end, "unsupported: cuDNN reduces only f16")
  gpu.assert_error(function() x:narrow(2, 1, 3):sum(1, CUDNN) end, "unsupported: cuDNN needs a contiguous")
  gpu.assert_error(function() x:narrow(1, 1, 1):sum(1, CUDNN) end, "unsupported: cuDNN needs 2 or more")
end)
