-- Which values come out: the stream, generators, and independence of layout and device.
local draws = require "draws"
local support = require "support"

local equal = support.assert_equal

-- Philox4x32-10 with cuRAND's counter, written apart from the library's.
local function model_word(seed, position)
  local block, mask = position // 4, 0xffffffff
  local x = {block >> 16 & mask, block >> 48, block & 0xffff, 0}
  local key_low, key_high = seed & mask, seed >> 32
  for _ = 1, 10 do
    local first, second = x[1] * 0xD2511F53, x[3] * 0xCD9E8D57
    x = {second >> 32 ~ x[2] ~ key_low, second & mask, first >> 32 ~ x[4] ~ key_high, first & mask}
    key_low, key_high = key_low + 0x9E3779B9 & mask, key_high + 0xBB67AE85 & mask
  end
  return x[position % 4 + 1]
end

-- Places in seed 0's stream, found by search, whose words become a normal's radius (even) or angle (odd).
local EXTREME_WORDS = {
  [20566215148] = 0, [4275496608] = 0xffffffff, [3425840719] = 0, [9393547153] = 0xffffffff,
}

for _, impl in ipairs(draws.OWN) do
  describe(impl, function()
    it("starts seed 0 with Philox's known answer", function()
      local words = gpu.random_bits({4}, {impl = impl, generator = gpu.generator(0)})
      equal(words.dtype, "u32")
      equal(words:totable(), {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8})
    end)

    it("follows the stream from any word, across every carry of the counter", function()
      for _, position in ipairs {0, 1, 2, 3, (1 << 18) - 5, (1 << 34) - 6, (1 << 50) - 7, 1 << 62} do
        for _, seed in ipairs {1, -1, 0x0123456789abcdef} do
          local words = gpu.random_bits({21}, {impl = impl, generator = draws.at(seed, position)}):totable()
          for i, word in ipairs(words) do
            equal(word, model_word(seed, position + i - 1))
          end
        end
      end
    end)

    it("gives the same bits in pieces as at once", function()
      local whole = gpu.random_bits({10000}, {impl = impl, generator = gpu.generator(5)})
      local generator, first = gpu.generator(5), 1
      for _, count in ipairs {3, 1, 4097, 0, 6, 5893} do
        local piece = gpu.random_bits({count}, {impl = impl, generator = generator})
        assert(count == 0 or draws.differences(piece, whole:narrow(1, first, count)) == 0)
        first = first + count
      end
      equal(generator:state().position, 10000)
    end)

    it("makes uniforms of the leading bits of their words", function()
      local narrow = gpu.rand({9}, {impl = impl, generator = gpu.generator(3)}):totable()
      local wide = gpu.rand({9}, {impl = impl, generator = gpu.generator(3), dtype = "f64"}):totable()
      for i = 1, 9 do
        equal(narrow[i], (model_word(3, i - 1) >> 8) / 2 ^ 24)
        equal(wide[i], ((model_word(3, 2 * i - 1) << 32 | model_word(3, 2 * i - 2)) >> 11) / 2 ^ 53)
      end
    end)

    it("draws finite values from words of all zeros and all ones", function()
      for position, word in pairs(EXTREME_WORDS) do
        equal(model_word(0, position), word)
        local t = gpu.empty {4}
        local function largest(method)
          t[method](t, {impl = impl, generator = draws.at(0, position // 4 * 4)})
          return t:to("cpu"):amax():item()
        end
        assert(largest("normal") < 6.8 and largest("uniform") < 1 and largest("exponential") < 22.9)
        assert(t:to("cpu"):min():item() > 0)
      end
    end)
  end)
end

describe("philox", function()
  draws.each(function(kind, dtype, label)
    local function dense(shape, device)
      return draws.fill(gpu.empty(shape, {dtype = dtype, device = device}), kind, {})
    end

    it(label .. " goes by logical index, and leaves its neighbours alone", function()
      local want = dense {7, 11, 63}
      local transposed = gpu.empty({63, 7, 11}, {dtype = dtype}):permute {2, 3, 1}
      equal(draws.differences(draws.fill(transposed, kind, {}):to("cpu"), want), 0)

      local host = gpu.ones({4851 + 10}, {dtype = dtype, device = "cpu"})
      for _, first in ipairs {2, 5} do
        local buffer = host:clone():to(gpu.device())
        draws.fill(buffer:narrow(1, first, 4851), kind, {})
        local expected = host:clone()
        expected:narrow(1, first, 4851):copy(want:view {4851}:to("cpu"))
        equal(draws.differences(buffer, expected), 0)
      end
    end)

    it(label .. " agrees with the reference", function()
      local got = dense {9001}
      local plain = draws.fill(gpu.empty({9001}, {dtype = dtype}), kind, {impl = "reference"})
      if kind[1] == "normal" or kind[1] == "exponential" then
        gpu.seed(1)
        local like = gpu.empty({9001}, {dtype = dtype, device = "cpu"})
        local want = gpu.reference[kind[1]](like, table.unpack(kind, 2))
        gpu.assert_close(got:to("cpu"), want)
        gpu.assert_close(plain:to("cpu"), want)
      else
        equal(draws.differences(got, plain), 0)
      end
    end)

    if kind[1] ~= "normal" or dtype == "f64" then
      it(label .. " has the same bits on the GPU and the CPU", function()
        support.needs_gpu()
        equal(draws.differences(dense {100003}, dense({100003}, "cpu")), 0)
      end)
    end
  end)

  it("gives uniforms near zero the same sign on the GPU and the CPU", function()
    support.needs_gpu()
    local tiny = 2 ^ -149
    for _, range in ipairs {{0, tiny}, {-tiny / 4, 3 * tiny}, {-3 * tiny, tiny}, {-4 * tiny, tiny / 4}} do
      local function bits(device)
        local t = gpu.empty({1000}, {device = device})
        return t:uniform(range[1], range[2], {generator = gpu.generator(1)}):to("cpu"):bitcast("i32")
      end
      gpu.assert_close(bits(gpu.device()), bits("cpu"))
    end
  end)

  it("keeps standard f32 normals on the GPU within 4 ulps of the CPU's", function()
    support.needs_gpu()
    local function bits(device)
      return gpu.randn({1 << 22}, {device = device, generator = gpu.generator(1)}):to("cpu"):bitcast("i32")
    end
    assert((bits(gpu.device()) - bits("cpu")):amax():item() <= 4)
  end)

  it("fills a view with gaps, a scalar and a tensor of rank 8", function()
    local want = gpu.randn({256}, {generator = gpu.generator(1)})
    local matrix = gpu.zeros {16, 20}
    local view = matrix:narrow(2, 3, 16):normal {generator = gpu.generator(1)}
    equal(draws.differences(view, want:view {16, 16}), 0)
    equal(matrix:to("cpu"):eq(0):to("f64"):sum():item(), 16 * 4)
    equal(gpu.randn({}, {generator = gpu.generator(1)}):item(), want[1])
    local cube = gpu.empty {2, 2, 2, 2, 2, 2, 2, 2}:permute {8, 7, 6, 5, 4, 3, 2, 1}
    equal(draws.differences(cube:normal {generator = gpu.generator(1)}, want:view(cube.shape)), 0)
  end)

  it("gives the same values at any launch shape", function()
    support.needs_gpu()
    local want = gpu.randn({50001}, {generator = gpu.generator(1)})
    for _, params in ipairs {{threads = 33, unroll = 3}, {threads = 1024, unroll = 1}} do
      local impl = gpu.impl("random", "philox", params)
      equal(draws.differences(gpu.randn({50001}, {generator = gpu.generator(1), impl = impl}), want), 0)
    end
  end)

  it("gives the CPU's bits where the counter carries within a thread's blocks", function()
    support.needs_gpu()
    local function draw(device)
      return gpu.rand({600001}, {device = device, generator = draws.at(1, (1 << 50) - 300004)})
    end
    equal(draws.differences(draw(gpu.device()), draw("cpu")), 0)
  end)

  it("reaches elements past 2^32", function()
    support.needs_gpu()
    local count = (1 << 32) + 1001
    local made, mask = pcall(gpu.empty, {count}, {dtype = "bool"})
    if not made then
      pending("needs 4 GiB on the GPU")
    end
    mask:bernoulli {generator = gpu.generator(1)}
    local want = gpu.empty({1001}, {dtype = "bool", device = "cpu"})
    want:bernoulli {generator = draws.at(1, 1 << 32)}
    equal(draws.differences(mask:narrow(1, count - 1000, 1001), want), 0)
    mask:free()
  end)
end)

describe("a generator", function()
  it("starts at seed 0, so a script that never seeds repeats", function()
    local result = support.gpulua {"--device", "cpu", "-e", "print(gpu.random_bits{1}[1])"}
    equal(tonumber(result.stdout), 0x6627e8d5)
  end)

  it("is what gpu.seed sets, and moves on with each draw", function()
    gpu.seed(42)
    local first, second = gpu.rand {100}, gpu.rand {100}
    equal(draws.differences(first, second), 100)
    equal(draws.differences(first, gpu.rand({100}, {generator = gpu.generator(42)})), 0)
    equal(gpu.default_generator():state(), {seed = 42, position = 200})
  end)

  it("uses all 64 bits of its seed", function()
    local low = gpu.random_bits({100}, {generator = gpu.generator(1)})
    for _, seed in ipairs {1 + 2 ^ 40, 1 + (1 << 32), 1 + math.mininteger} do
      equal(draws.differences(gpu.random_bits({100}, {generator = gpu.generator(seed)}), low), 100)
    end
  end)

  it("can be wound back, copied and seeded again", function()
    local generator = gpu.generator(-9)
    local first = gpu.randn({5}, {generator = generator})
    local saved = generator:state()
    local second = gpu.randn({50}, {generator = generator})
    equal(draws.differences(gpu.randn({50}, {generator = generator:set_state(saved)}), second), 0)
    equal(draws.differences(gpu.randn({50}, {generator = gpu.generator(0):set_state(saved)}), second), 0)
    equal(draws.differences(gpu.randn({5}, {generator = generator:seed(-9)}), first), 0)
    equal(tostring(generator), "generator (seed -9, position 8)")
  end)

  it("gives whole blocks to every draw but bits, and nothing to an empty one", function()
    local opts = {generator = gpu.generator(1)}
    local function position_after(_)
      return opts.generator:state().position
    end
    equal(position_after(gpu.random_bits({1}, opts)), 1)
    equal(position_after(gpu.rand({0, 3}, opts)), 1)
    equal(position_after(gpu.rand({5}, opts)), 12)
    equal(position_after(gpu.empty({3}, {dtype = "f64"}):normal(opts)), 20)
    equal(position_after(gpu.randint(0, (1 << 32) - 1, {2}, opts)), 24)
    equal(position_after(gpu.randint(0, 1 << 32, {2}, opts)), 32)
  end)
end)

describe("gpu.reference", function()
  it("foretells each draw, and moves nothing", function()
    local t = gpu.zeros({300}, {device = "cpu"})
    local on_cpu = {device = "cpu"}
    for name, arguments in pairs {
      rand = {{300}, on_cpu},
      randn = {{300}, {device = "cpu", dtype = "f64"}},
      randint = {math.mininteger, math.maxinteger, {300}, on_cpu},
      random_bits = {{300}, on_cpu},
      uniform = {t, 2, 3},
      normal = {t, {generator = gpu.generator(8)}},
      exponential = {t},
      bernoulli = {t, 0.4, {generator = gpu.generator(8)}},
    } do
      local draw = gpu[name] or t[name]
      local want = gpu.reference[name](table.unpack(arguments))
      gpu.assert_close(draw(table.unpack(arguments)), want)
      assert(not gpu.check(draw(table.unpack(arguments)), want), name .. ": the next draw passes too")
    end
  end)
end)
