-- The baselines' distributions are tested with the others'. This is what surrounds them.
local draws = require "draws"
local support = require "support"

local equal = support.assert_equal

local BASELINE_KINDS = {{"uniform", 0, 1}, {"normal", 0, 1}, {"exponential", 1}}

for _, impl in ipairs {"curand", "thrust"} do
  describe(impl, function()
    support.needs_gpu()

    it("repeats with its generator's state, and not otherwise", function()
      for _, kind in ipairs(BASELINE_KINDS) do
        for _, dtype in ipairs {"f32", "f64"} do
          local function draw(generator)
            return draws.fill(gpu.empty({1000}, {dtype = dtype}), kind, {impl = impl, generator = generator})
          end
          local generator = gpu.generator(1)
          local first, saved, second = draw(generator), generator:state(), draw(generator)
          assert(draws.differences(first, second) > 990)
          assert(draws.differences(first, draw(gpu.generator(1 + 2 ^ 40))) > 990)
          equal(draws.differences(draw(generator:set_state(saved)), second), 0)
          equal(draws.differences(draw(gpu.generator(1)), first), 0)
        end
      end
    end)

    it("fills odd counts, odd offsets and strided views, and nothing else", function()
      for _, kind in ipairs(BASELINE_KINDS) do
        for _, dtype in ipairs {"f32", "f64"} do
          for _, part in ipairs {{1, 1}, {1, {1, 7}}, {1, {2, 8}}, {1, {3, 8}}, {2, {}}, {{}, {2, 4}}} do
            local t = gpu.full({3, 9}, 99, {dtype = dtype})
            local view = part[2] == 1 and t[1]:narrow(1, 1, 1) or t[part]
            draws.fill(view, kind, {impl = impl})
            assert(view:to("cpu"):amax():item() < 20)
            equal(draws.differences(t, gpu.full({3, 9}, 99, {dtype = dtype, device = "cpu"})), view:numel())
          end
        end
      end
    end)

    it("can be made the default", function()
      local named = gpu.randn({100}, {impl = impl, generator = gpu.generator(1)})
      gpu.use {random = impl}
      local by_default = gpu.randn({100}, {generator = gpu.generator(1)})
      gpu.use {random = "auto"}
      equal(draws.differences(by_default, named), 0)
      equal(draws.differences(by_default, gpu.randn({100}, {generator = gpu.generator(1)})), 100)
    end)

    it("gives the same values on streams that run side by side", function()
      local results = {}
      for seed = 1, 4 do
        gpu.stream():run(function()
          results[seed] = gpu.rand({1 << 20}, {impl = impl, generator = gpu.generator(seed)})
        end)
      end
      gpu.sync()
      for seed, got in ipairs(results) do
        equal(draws.differences(got, gpu.rand({1 << 20}, {impl = impl, generator = gpu.generator(seed)})), 0)
      end
    end)
  end)
end

describe("thrust", function()
  support.needs_gpu()

  it("refuses to make more bits than its engine has, and leaves the generator", function()
    local opts = {impl = "thrust", generator = gpu.generator(1)}
    gpu.assert_error(function() gpu.random_bits({4}, opts) end, "unsupported: minstd_rand")
    gpu.assert_error(function() gpu.randint(0, 1 << 31, {4}, opts) end, "unsupported: minstd_rand")
    equal(opts.generator:state().position, 0)
  end)
end)
