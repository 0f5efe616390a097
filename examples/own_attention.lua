-- A flash attention kernel against PyTorch and cuDNN, on the very same tensors. It needs PyTorch.
local args = gpu.args {heads = 16, length = 2048}
if not gpu.info().cuda then return print("own_attention needs a gpulua that was built with CUDA") end
assert(args.length % 64 == 0, "--length must be a multiple of 64")

local has_bf16 = (gpu.info().compute or 0) >= 80
local flash = gpu.kernel {file = "kernels/attention.cu", arch = has_bf16 and gpu.info().arch or "sm_80"}
print(flash)
if not has_bf16 then return print("compiled; running it needs a GPU from sm_80 on") end

local py = gpu.python {source = "from torch.nn.functional import scaled_dot_product_attention as attention"}

local shape, bf16 = {1, args.heads, args.length, 64}, {dtype = "bf16"}
local q, k, v = gpu.randn(shape, bf16), gpu.randn(shape, bf16), gpu.randn(shape, bf16)

local race = gpu.race({
  own = function()
    local o = gpu.empty(shape, bf16)
    flash:launch({grid = {args.length // 64, args.heads}, block = 128}, q, k, v, o, args.length)
    return o
  end,
  pytorch = function() return py.attention(q, k, v) end,
  cudnn = function() return gpu.attention(q, k, v, {impl = "cudnn"}) end,
}, {
  name = "attention",
  baseline = "pytorch",
  expect = gpu.reference.of(gpu.attention, q, k, v),
  flops = 4 * args.heads * args.length ^ 2 * 64,
})
print(race)
race:assert_ok()
