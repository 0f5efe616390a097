--- The tests of tuned's implicit gemm, which each dtype runs in a file of its own.
local cases = require "conv.cases"
local support = require "support"

local function tuned(tile, splits)
  return gpu.impl("conv", "tuned", {bm = tile[1], bn = tile[2], splits = splits})
end

--- `small` is the tile that gets the awkward problems: it compiles soonest.
return function(dtype, tiles, small)
  local function check(impl, case)
    case.dtype = dtype
    cases.check(impl, case)
  end

  support.needs_gpu()
  before_each(function()
    gpu.seed(2)
    math.randomseed(2)
    if not cases.try(tuned(small), {{1, 2, 2}, {2, 2, 1}, dtype = dtype}) then
      pending("needs a newer GPU")
    end
  end)

  for _, tile in ipairs(tiles) do
    it(("is right with a %dx%d tile, whole and split"):format(tile[1], tile[2]), function()
      local samples = tile[1] // 36 + 1
      for _, layout in ipairs {"first", "last"} do
        for splits = 1, 2 do
          check(tuned(tile, splits),
            {{samples, 8, 6, 6}, {tile[2] + 4, 8, 3, 3}, padding = 1, bias = true, layout = layout})
        end
        check(tuned(tile, 1), {{samples, 8, 7, 7}, {tile[2] + 1, 8, 1, 1}, bias = true, layout = layout})
      end
    end)
  end

  it("takes few channels, and a depth below one step", function()
    for _, layout in ipairs {"first", "last"} do
      check(tuned(small), {{2, 3, 15, 15}, {8, 3, 7, 7}, stride = 2, padding = 3, layout = layout})
      check(tuned(small), {{2, 1, 9, 9}, {5, 1, 2, 2}, layout = layout})
      check(tuned(small), {{70, 6, 1, 1}, {7, 6, 1, 1}, layout = layout})
    end
  end)

  it("takes a 1x1 filter, with and without aligned pairs of positions", function()
    for _, case in ipairs {
      {}, {padding = 1}, {stride = {1, 2}}, {x = "first_shifted"}, {x = "first_cropped"},
    } do
      case[1], case[2] = {7, 20, 3, 6}, {6, 20, 1, 1}
      check(tuned(small), case)
    end
  end)

  it("takes random problems", function()
    for i = 1, 60 do
      local case = cases.random(i % 3 + 1)
      case[2][1] = case[2][1] + 3 * case.groups
      case.layout = i % 2 == 0 and "first" or "last"
      check(tuned(small, i % 5 == 0 and 3 or 1), case)
    end
  end)

  it("takes views", function()
    for _, operand in ipairs {"x", "w", "out"} do
      for _, view in ipairs {"gapped", "first_shifted", "last_shifted", "first_cropped", "last_cropped"} do
        check(tuned(small),
          {{2, 8, 4, 6}, {8, 4, 3, 3}, groups = 2, padding = 1, layout = "last", [operand] = view})
      end
    end
  end)

  it("has a bit for each of 31 padded taps, and needs none for the others", function()
    check(tuned(small), {{1, 2, 40}, {4, 2, 31}, padding = 30})
    check(tuned(small), {{1, 2, 4, 80}, {4, 2, 3, 50}, padding = {1, 0}})
    local case = {{1, 2, 40}, {4, 2, 32}, padding = 1, dtype = dtype}
    support.assert_contains(select(2, cases.try(tuned(small), case)), "31 taps")
    cases.check("tuned", case)
  end)

  it("takes strides and padding whose offsets pass 2^32", function()
    check(tuned(small), {{2, 2, 5, 5}, {4, 2, 2, 2}, stride = 2 ^ 31 - 1, padding = 2 ^ 31 - 1})
    check(tuned(small), {{2, 2, 5, 5}, {4, 2, 3, 3}, dilation = 2 ^ 30, padding = 2 ^ 30})
  end)

  it("splits many ways, with the same bits on every run", function()
    local x, w = gpu.randn({1, 256, 5, 5}, {dtype = dtype}), gpu.randn({8, 256, 3, 3}, {dtype = dtype})
    local opts = {impl = tuned(small, 40)}
    support.assert_repeats(function() return gpu.conv2d(x, w, opts) end, gpu.reference.conv2d(x, w))
  end)
end
