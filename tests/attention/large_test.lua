-- gpulua: alone
-- The derived bounds at a real size, where all the scores would take 32 GiB in f64.
local support = require "support"

support.needs_gpu()
support.needs_impl("attention", "cudnn")

it("pass cuDNN on 16384 positions and refuse it without the last key, in 6 GiB", function()
  if gpu.memory().free < 8 << 30 or not support.is_supported(function()
    local x = gpu.ones({1, 1, 64, 128}, {dtype = "bf16"})
    gpu.attention(x, x, x, {impl = "cudnn"})
  end) then
    pending("needs 8 GiB of free memory, and a GPU that cuDNN has attention for")
  end
  gpu.seed(1)
  local all = gpu.randn({3, 1, 16, 16384, 128}, {dtype = "bf16"})
  local q, k, v = all[1], all[2], all[3]
  local want, opts = gpu.reference.of(gpu.attention, q, k, v), {impl = "cudnn"}
  gpu.assert_close(gpu.attention(q, k, v, opts), want)
  assert(not gpu.check(gpu.attention(q, k:narrow(3, 1, 16383), v:narrow(3, 1, 16383), opts), want))
  assert(gpu.memory().peak < 6 << 30, gpu.memory().peak)
end)
