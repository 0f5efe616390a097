-- torch.mm against the same cuBLAS call from Lua, on the same tensors: what a race makes of Python's detour.
local format = require "gpu.format"

local args = gpu.args({sizes = {1024, 4096}, dtypes = {"bf16", "f32"}, mode = "cold", calls = 5000},
  {help = {sizes = "of square products", calls = "for the host's time of one"}})

local py = gpu.python {source = [[
  import torch

  # As gpulua has cuBLAS do.
  torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
  torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False

  def mm(a, b, c):
      torch.mm(a, b, out=c)

  def nothing(a, b, c):
      pass
]]}

local started = gpu.clock()
local mm, nothing = py.mm, py.nothing
local loading = gpu.clock() - started

local rows, on_gpu = {}, gpu.device() ~= "cpu"
for _, dtype in ipairs(args.dtypes) do
  for _, n in ipairs(args.sizes) do
    local a, b = gpu.randn({n, n}, {dtype = dtype}), gpu.randn({n, n}, {dtype = dtype})
    local c = gpu.empty({n, n}, {dtype = dtype})
    local opts = {out = c, impl = on_gpu and "cublas" or "auto"}
    local race = gpu.race({lua = function() gpu.gemm(a, b, opts) end, torch = function() mm(a, b, c) end},
      {baseline = "lua", out = c, expect = gpu.reference.gemm(a, b), mode = args.mode, kernels = true})
    race:assert_ok()
    local ours, theirs = race.lua.kernels, race.torch.kernels
    local same = ours and theirs and ours[#ours].name == theirs[#theirs].name
    rows[#rows + 1] = {dtype, tostring(n), format.time(race.lua.median), format.time(race.torch.median),
      ("%+.1f%%"):format(100 * (race.torch.median / race.lua.median - 1)), same and "yes" or "no"}
  end
end
local columns = format.columns({"dtype"}, {"n", "from Lua", "torch.mm", "difference", "same kernel"})
print(format.table(columns, rows))

local x = gpu.zeros {16, 16}
nothing(x, x, x)
started = gpu.clock()
for _ = 1, args.calls do
  nothing(x, x, x)
end
print(("a call with three tensors: %s on the host"):format(format.time((gpu.clock() - started) / args.calls)))
print(("starting Python and importing PyTorch: %s"):format(format.time(loading)))
print(("%s, PyTorch %s"):format(gpu.info().name, gpu.info().libraries.torch))
