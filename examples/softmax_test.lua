-- Tests for a function of your own. Run them with: gpulua test examples/softmax_test.lua

--- Turns each row into probabilities. Taking off the row's maximum keeps exp from overflowing.
local function softmax(x)
  local weights = (x - x:max{dim = 2, keepdim = true}):exp()
  return weights / weights:sum{dim = 2, keepdim = true}
end

describe("softmax", function()
  it("weighs each element by its exponential", function()
    local x = gpu.tensor{{0, math.log(3)}, {5, 5}}
    gpu.assert_close(softmax(x), {{0.25, 0.75}, {0.5, 0.5}})
  end)

  it("does not overflow on large inputs", function()
    gpu.assert_close(softmax(gpu.full({2, 4}, 1000)), gpu.full({2, 4}, 0.25))
  end)

  it("needs rows", function()
    gpu.assert_error(function() softmax(gpu.ones{4}) end, "dim")
  end)
end)
