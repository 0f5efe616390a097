-- The kernels behind tensors' own methods compile for GPUs that are only described.
local support = require "support"

local function elementwise()
  local big, cube = gpu.empty {256, 256}, gpu.empty({3, 4, 5}, {dtype = "f16"})
  gpu.where((big + big):exp():gt(0), big ^ 2, 0):to("bf16"):t():clone()
  gpu.arange(1, 5, {dtype = "i64"})
  return cube:permute {3, 2, 1} // cube:permute {3, 2, 1}
end

local function reductions()
  for _, impl in ipairs {"reference", "tuned"} do
    gpu.empty {1 << 20}:var {impl = impl}
  end
  gpu.empty({4096, 64}, {dtype = "f16"}):argmax(1)
  gpu.empty({64, 4096}, {dtype = "i8"}):amax(2)
end

local function draws()
  for _, impl in ipairs {"reference", "philox"} do
    gpu.randn({100}, {impl = impl})
  end
  gpu.randn({100}, {dtype = "f64"})
  gpu.randint(0, 99, {100}, {dtype = "u8"})
end

for _, arch in ipairs {"sm_80", "sm_90a"} do
  for name, fn in pairs {["elementwise ops"] = elementwise, reductions = reductions, draws = draws} do
    it(("%s compile for %s, with no spill"):format(name, arch), function()
      support.assert_no_spills(support.plan(arch, fn))
    end)
  end
end

it("a transposing copy stores 16 bytes at a time", function()
  support.needs_compiler()
  local ptx = gpu.kernel {file = "kernels/map/transpose.cu", include = ".", arch = "sm_90a",
    name = "transpose<u32, u32, 2, 4>"}:ptx()
  assert(ptx:find "st%.global%.v4" and not ptx:find "st%.global%.[bu]32")
end)

it("a described tensor prints without its values", function()
  support.plan("sm_90a", function()
    support.assert_equal(tostring(gpu.empty {2}), "tensor 2 f32 on cuda:0 (described: it has no values)")
  end)
end)
