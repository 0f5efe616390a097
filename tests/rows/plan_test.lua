-- How tuned lays out the ops along rows, on GPUs that are only described.
local cases = require "rows.cases"
local support = require "support"

local equal = support.assert_equal

local function plan(arch, name, shape, dtype, opts)
  return support.plan(arch, function()
    local v = gpu.empty({shape[opts and opts.dim or #shape]}, {dtype = dtype})
    cases.call(name, gpu.empty(shape, {dtype = dtype}), v, v, opts)
  end)
end

for arch, dtype in pairs {sm_75 = "f16", sm_90a = "bf16"} do
  it(("the kernels compile for %s, with no spill"):format(arch), function()
    for _, name in ipairs {"softmax", "layer_norm", "cumsum"} do
      support.assert_no_spills(plan(arch, name, {64, 50257}, dtype))
    end
  end)
end

it("rows take one launch, and one more to clear the board if they have parts", function()
  equal(#plan("sm_90a", "softmax", {4096, 4096}, "bf16"), 1)
  equal(#plan("sm_90a", "softmax", {64, 1 << 18}, "bf16"), 2)
end)

it("a norm copies w and b first only if they do not line up with the rows' packets", function()
  equal(#plan("sm_90a", "layer_norm", {64, 1000}, "bf16"), 1)
  equal(#plan("sm_90a", "layer_norm", {64, 1001}, "bf16"), 2)
end)

it("softmax gives each tile two blocks only if the GPU could not hold a row", function()
  local opts = {impl = gpu.impl("rows", "tuned", {lanes = 32, groups = 4, packets = 8})}
  local function blocks_a_tile(length)
    return plan("sm_90a", "softmax", {length}, "bf16", opts)[2].grid[1] / (length / (32 * 4 * 8 * 8))
  end
  equal({blocks_a_tile(1 << 18), blocks_a_tile(1 << 28)}, {1, 2})
end)

it("rows of any length get a block that fits the smallest GPU", function()
  for length = 1, 1 << 22, 99991 do
    for dim = 1, 2 do
      local shape = dim == 1 and {length, 64} or {64, length}
      assert(#plan("sm_75", "cumsum", shape, "f16", {dim = dim}) <= 2)
    end
  end
end)

it("parameters that make no block are unsupported", function()
  support.needs_compiler()
  for message, params in pairs {
    ["lanes must be a power of two, got 3"] = {lanes = 3},
    ["lanes * teams must be at least 32"] = {lanes = 2, teams = 2},
    ["a block has 1024 threads"] = {lanes = 32, teams = 8, groups = 4},
    ["lanes * groups to be at least 2"] = {lanes = 1, groups = 1},
  } do
    local opts = {impl = gpu.impl("rows", "tuned", params)}
    gpu.assert_error(function() plan("sm_90a", "softmax", {64, 4096}, "bf16", opts) end, message)
  end
end)
