-- What every implementation must get right.
local cases = require "conv.cases"
local support = require "support"

before_each(function()
  gpu.seed(1)
  math.randomseed(1)
end)

local VIEWS = {"gapped", "first_shifted", "last_shifted", "first_cropped", "last_cropped"}

for _, name in ipairs(support.impls("conv")) do
  describe(name, function()
    -- cuDNN may refuse awkward problems, but must not get them wrong.
    local check = name == "cudnn" and cases.try or cases.check

    for _, dtype in ipairs {"f16", "bf16", "f32", "f64"} do
      it("gives 9 for 3x3 ones by 3x3 ones in " .. dtype, function()
        local ones = gpu.ones({1, 1, 3, 3}, {dtype = dtype})
        support.assert_equal(gpu.conv2d(ones, ones, {impl = name}):totable(), {{{{9}}}})
      end)

      it("convolves " .. dtype .. " in both layouts, with a bias, and never reads out", function()
        for _, layout in ipairs {"first", "last"} do
          cases.check(name,
            {{2, 8, 7, 9}, {16, 8, 3, 3}, padding = 1, bias = true, dtype = dtype, layout = layout})
        end
      end)
    end

    it("is exact in i8, with 4 channels in 2 groups too", function()
      check(name, {{2, 4, 5, 6}, {6, 2, 3, 3}, groups = 2, padding = 1, dtype = "i8"})
      check(name, {{2, 3, 5, 6}, {5, 3, 3, 3}, padding = 1, bias = true, dtype = "i8", layout = "last"})
    end)

    it("sums i8 in i32, past what f32 holds", function()
      local x = gpu.full({1, 144, 3, 3}, 127, {dtype = "i8"}):channels_last()
      local w = gpu.full({16, 144, 3, 3}, 127, {dtype = "i8"}):channels_last()
      x[{1, 1, 1, 1}] = 126
      local out = gpu.conv2d(x, w, {impl = name})
      local want = 144 * 9 * 127 * 127 - 127
      assert(out.dtype == "i32" and out:min():item() == want and out:max():item() == want)
    end)

    it("takes stride, dilation and groups, along each number of axes", function()
      cases.check(name, {{2, 3, 8}, {4, 3, 3}, dilation = 2})
      cases.check(name, {{2, 6, 9, 11}, {4, 3, 2, 3}, stride = {2, 3}, padding = {0, 2}, groups = 2})
      cases.check(name, {{2, 6, 9, 11}, {6, 1, 3, 3}, padding = 1, groups = 6, layout = "last"})
      cases.check(name,
        {{1, 2, 5, 6, 7}, {3, 2, 2, 3, 2}, stride = {2, 1, 2}, dilation = {1, 2, 1}, padding = 1})
    end)

    it("takes random problems with uneven padding", function()
      for i = 1, name == "cudnn" and 6 or 30 do
        local case = cases.random(i % 3 + 1)
        case.layout = i % 2 == 0 and "first" or "last"
        check(name, case)
      end
    end)

    it("takes views, and operands in different layouts", function()
      for _, operand in ipairs {"x", "w", "out"} do
        for _, layout in ipairs {"last", operand ~= "out" and "repeated" or "first", table.unpack(VIEWS)} do
          check(name, {{2, 4, 5, 6}, {6, 4, 3, 2}, padding = 1, bias = true, [operand] = layout})
        end
      end
    end)

    it("gives an empty result for a batch of 0, or no filters", function()
      support.assert_equal(gpu.conv2d(gpu.empty {0, 2, 5, 5}, gpu.empty {3, 2, 3, 3}, {impl = name}).shape,
        {0, 3, 3, 3})
      support.assert_equal(gpu.conv2d(gpu.empty {1, 2, 5, 5}, gpu.empty {0, 2, 3, 3}, {impl = name}).shape,
        {1, 0, 3, 3})
    end)

    it("gives the bias when there are no channels, or only padding", function()
      local opts = {bias = gpu.tensor {5, 7}, padding = 1, impl = name}
      support.assert_equal(gpu.conv1d(gpu.empty {1, 0, 1}, gpu.empty {2, 0, 2}, opts):totable(),
        {{{5, 5}, {7, 7}}})
      support.assert_equal(gpu.conv1d(gpu.empty {1, 3, 0}, gpu.ones {2, 3, 2}, opts):totable(), {{{5}, {7}}})
    end)

    it("gets every sample of a batch of 100000 right", function()
      cases.check(name, {{100000, 1, 1, 2}, {1, 1, 1, 2}})
    end)

    for dtype, limit in pairs {f32 = 1e-6, f64 = 2e-15} do
      it(("has the error of %s, not of a narrower type"):format(dtype), function()
        local x, w = gpu.randn({2, 32, 8, 8}, {dtype = dtype}), gpu.randn({16, 32, 3, 3}, {dtype = dtype})
        local want = gpu.reference.conv2d(x:to("cpu"), w:to("cpu"))
        for _, got in ipairs {
          gpu.conv2d(x, w, {impl = name}), gpu.conv2d(x:channels_last(), w:channels_last(), {impl = name}),
        } do
          gpu.assert_close(got:to("cpu"), want)
          local relative = support.relative_error(got:to("cpu"), want)
          assert(relative < limit, relative)
        end
      end)
    end

    it("sums f16 and bf16 in f32", function()
      for _, dtype in ipairs {"f16", "bf16"} do
        local ones = gpu.ones({1, 256, 4, 4}, {dtype = dtype})
        assert(gpu.conv2d(ones, ones, {impl = name}):item() == 4096)
      end
    end)

    it("keeps NaN and infinity to the outputs that read them", function()
      local x = gpu.tensor {{{0 / 0, 1, 2, 3, math.huge}}}
      local out = gpu.conv1d(x, gpu.ones {1, 1, 2}, {impl = name}):totable()[1][1]
      assert(out[1] ~= out[1])
      support.assert_equal({table.unpack(out, 2)}, {3, 5, math.huge})
    end)

    it("runs in a graph, on a problem that it has not seen, and on a stream", function()
      local x, w, out = gpu.zeros {1, 2, 13}, gpu.ones {3, 2, 5}, gpu.empty {1, 3, 9}
      local function run()
        gpu.conv1d(x, w, {out = out, impl = name})
      end
      local graph, stream = gpu.graph(run), gpu.stream()
      x:fill(1)
      graph:launch()
      assert(out:min():item() == 10 and out:max():item() == 10)
      x:fill(2)
      stream:run(run)
      assert(out:min():item() == 20 and out:max():item() == 20)
    end)
  end)
end

it("auto serves every precision", function()
  for _, precision in ipairs {"split", "tf32"} do
    cases.check("auto", {{2, 8, 7, 9}, {16, 8, 3, 3}, padding = 1, precision = precision})
  end
end)
