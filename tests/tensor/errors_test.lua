local support = require "support"

local function blocks()
  collectgarbage()
  return gpu.memory().blocks + gpu.memory("cpu").blocks
end

describe("a mistake", function()
  local t, bytes, freed = gpu.zeros {2, 3}, gpu.zeros({2, 3}, {dtype = "u8"}), gpu.zeros {2}
  local view_of_freed = freed:view {1, 2}
  freed:free()
  local cycle = {}
  cycle[1] = cycle

  for _, case in ipairs {
    {"-1", function() gpu.empty {-1} end},
    {"must be an integer", function() gpu.empty {1.5} end},
    {"the limit is 8", function() gpu.empty {1, 1, 1, 1, 1, 1, 1, 1, 1} end},
    {"4294967296x4294967296", function() gpu.empty {2 ^ 32, 2 ^ 32} end},
    {"memory", function() gpu.empty {2 ^ 50} end},
    {"did you mean 'dtype'", function() gpu.empty({1}, {dtyp = "f32"}) end},
    {"f33", function() gpu.empty({1}, {dtype = "f33"}) end},
    {"tpu", function() gpu.empty({1}, {device = "tpu"}) end},
    {"tensor: ", function() gpu.tensor {{1, 2}, {3}} end},
    {"tensor: ", function() gpu.tensor {1, "2"} end},
    {"tensor: ", function() gpu.tensor(cycle) end},
    {"out of range for u8", function() gpu.full({1}, 256, {dtype = "u8"}) end},
    {"step", function() gpu.arange(1, 2, 0) end},
    {"out of range", function() return t[3] end},
    {"out of range", function() return t[0] end},
    {"2x3", function() return t[{1, 1, 1}] end},
    {"2x3", function() t:view {4} end},
    {"reshape", function() t:t():view {6} end},
    {"narrow: ", function() t:narrow(2, 2, math.maxinteger) end},
    {"permute: ", function() t:permute {1, 1} end},
    {"expand: ", function() t:expand {3, 3} end},
    {"cannot be written", function() t:expand {2, 2, 3}:fill(1) end},
    {"2x3 and 3x2", function() return t + t:t() end},
    {"f32 and u8", function() return t + bytes end},
    {"a tensor or a number", function() return t * {} end},
    {"t:lt(x)", function() return t < t end},
    {"mask", function() gpu.where(t, 1, 2) end},
    {"out of range for a tensor of 2 dimensions", function() t:sum(3) end},
    {"did you mean 'keepdim'", function() t:sum {keepdims = true} end},
    {"item: ", function() t:item() end},
    {"totable: ", function() t:expand {2 ^ 40, 2, 3}:totable() end},
    {"freed", function() return freed + 1 end},
    {"freed", function() return view_of_freed:sum() end},
    {"freed", function() t:copy(freed) end},
  } do
    it("raises, and leaks nothing: " .. case[1], function()
      local before = blocks()
      gpu.assert_error(case[2], case[1])
      support.assert_equal(blocks(), before)
    end)
  end

  it("of mixing devices names both", function()
    support.needs_gpu()
    gpu.assert_error(function() return t + t:to("cpu") end, "is on cpu, and the other operands are on cuda")
  end)
end)
