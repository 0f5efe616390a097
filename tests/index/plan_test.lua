-- The kernels of indexing, sorting and attention compile for GPUs that are only described.
local support = require "support"

local function indexing()
  local x, index = gpu.empty({8}, {dtype = "bf16"}), gpu.empty({8}, {dtype = "i32"})
  return x:gather(1, index):scatter(1, index, x):scatter_add(1, index, x), index:bincount(8)
end

local function sorting(dtype)
  return function()
    for _, length in ipairs {8, 1000, 100000} do
      gpu.empty({3, length}, {dtype = dtype}):sort()
    end
  end
end

local function selection()
  gpu.empty({3, 5000}, {dtype = "f16"}):topk(2)
end

local function attention()
  local x = gpu.empty({1, 2, 3, 8}, {dtype = "f16"})
  gpu.attention(x, x, x, {impl = "reference"})
end

for name, case in pairs {
  indexing = {"sm_75", indexing},
  ["sorting f32"] = {"sm_90a", sorting("f32")},
  selection = {"sm_86", selection},
  attention = {"sm_80", attention},
} do
  it(("%s compiles for %s, with no spill"):format(name, case[1]), function()
    support.assert_no_spills(support.plan(case[1], case[2]))
  end)
end

it("sorting the widest dtype fits the GPU with the least shared memory", function()
  for _, launch in ipairs(support.plan("sm_75", sorting("f64"))) do
    assert(launch.shared_bytes <= 64 << 10, launch.name)
  end
end)

it("a row of more than 2^32 elements is sorted with indices of 64 bits", function()
  local launches = support.plan("sm_90a", function() gpu.empty({1 << 32}, {dtype = "u8"}):topk(1 << 30) end)
  support.assert_contains(launches[#launches].name, "move_tiles<u8, u64, i64")
end)
