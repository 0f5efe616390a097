-- tuned's kernel for small products, on the GPU or else on the emulator.
local cases = require "gemm.cases"
local support = require "support"

before_each(function()
  support.needs_compiler()
  gpu.seed(7)
end)

local DEVICE = (gpu.info().compute or 0) >= 80 and gpu.device() or "emu"

local function check(case)
  case.device = DEVICE
  local names = {}
  for _, launch in ipairs(gpu.launches(function() cases.check("tuned", case) end)) do
    names[#names + 1] = launch.name
    assert(launch.spill_bytes == 0, launch.name .. " spills")
  end
  support.assert_contains(table.concat(names, " "), "small_gemm")
end

it("reads each dtype along k and across it, in pieces of any size", function()
  check {33, 35, 67, dtype = "bf16"}
  check {36, 42, 300, dtype = "f16", a = "columns", b = "columns", out_dtype = "f32"}
  check {40, 33, 88, dtype = "i8", b = "columns"}
  check {34, 44, 131, dtype = "i8", a = "columns"}
  check {36, 40, 415, precision = "tf32", a = "columns"}
  check {1, 33, 7, precision = "tf32", a = "shifted", b = "columns"}
end)

it("takes a batch, alpha, beta and any output", function()
  for _, out in ipairs {"rows", "padded", "shifted", "gapped", "interleaved"} do
    check {33, 35, 67, dtype = "bf16", batch = 2, out = out, alpha = 2, beta = -3}
    check {33, 35, 67, dtype = "bf16", batch = 2, out = out, alpha = 2, a = "repeated_row", b = "matrix"}
  end
end)

it("takes aligned operands that the GPU's larger kernel would still have to pack", function()
  check {32, 32, 64, precision = "tf32", beta = 1}
end)

it("has fewer warps in a block when there are many blocks", function()
  check {33, 36, 70, dtype = "bf16", batch = 80}
end)

it("rounds TF32 to the nearest, and keeps infinity and NaN in their rows", function()
  local a = gpu.full({33, 7}, 1 + 0.75 * 2 ^ -10, {device = "cpu"})
  a[{2, 7}], a[{3, 1}] = math.huge, 0 / 0
  local b = gpu.ones({3, 7}, {device = "cpu"}):to(DEVICE):t()
  local c = gpu.gemm(a:to(DEVICE), b, {impl = "tuned", precision = "tf32"}):to("cpu")[{{}, 3}]:totable()
  assert(c[1] == 7 * (1 + 2 ^ -10) and c[2] == math.huge and c[3] ~= c[3] and c[4] == c[1])
end)
