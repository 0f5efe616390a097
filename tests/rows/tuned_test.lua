-- The kernels of the ops along rows. Small blocks make short rows take the paths that long ones do.
local cases = require "rows.cases"
local support = require "support"

local equal = support.assert_equal

support.needs_impl("rows", "tuned")
before_each(function() gpu.seed(1) end)

local function tuned(lanes, teams, groups, packets)
  return gpu.impl("rows", "tuned", {lanes = lanes, teams = teams, groups = groups, packets = packets})
end

local ONE_WARP, DEEP_BOARD = tuned(32, 2, 1, 1), tuned(1, 32, 2, 1)

for _, name in ipairs(cases.NAMES) do
  describe(name, function()
    it("takes rows of any length", function()
      for _, length in ipairs {3, 37, 256, 1001, 4099, 50257} do
        cases.check_random(name, gpu.empty {length < 2000 and 37 or 3, length}, {})
      end
    end)

    it("takes each float dtype, aligned or not, in parts that make a board of two levels", function()
      for _, dtype in ipairs {"f32", "bf16", "f16", "f64"} do
        for _, length in ipairs {8704, 8707} do
          local x = gpu.empty({dtype == "f64" and 2 or 9, length}, {dtype = dtype})
          cases.check_random(name, x, {impl = ONE_WARP})
        end
      end
    end)

    it("takes rows that lie side by side", function()
      cases.check_random(name, gpu.empty {2, 700, 33}, {dim = 2})
      cases.check_random(name, gpu.empty({300, 70}, {dtype = "bf16"}), {dim = 1})
      cases.check_random(name, gpu.empty {9000, 3}, {dim = 1})
      cases.check_random(name, gpu.empty {300, 40}, {dim = 1, impl = DEEP_BOARD})
    end)

    it("takes an input that is aligned otherwise than out, and writes nothing beside out", function()
      for gap = 1, 8 do
        local shape = {3, 2500 + gap}
        local out, buffer = cases.inset(name == "logsumexp" and {3} or shape, "bf16", gap)
        cases.check_random(name, cases.inset(shape, "bf16", 4), {out = out, impl = ONE_WARP})
        equal(buffer:isnan():sum():item(), buffer:numel() - out:numel())
      end
    end)

    it("takes a row of more parts than the GPU holds at once, and repeats bit for bit", function()
      local x = gpu.empty {gpu.info().sm_count * 16 * 128 + 999}
      cases.check_random(name, x, {impl = ONE_WARP})
      for _, impl in ipairs {ONE_WARP, "auto"} do
        local function bits() return cases.call(name, x, nil, nil, {impl = impl}):bitcast("u32") end
        local first = bits()
        for _ = 1, 3 do
          equal(bits():ne(first):sum():item(), 0)
        end
      end
    end)

    it("carries NaN and infinities across parts as the CPU does", function()
      local x = cases.fill(name, gpu.empty {7, 1000})
      x[{1, 500}], x[{2, 500}], x[{3, 500}], x[4] = 0 / 0, math.huge, -math.huge, -math.huge
      x[{5, {1, 600}}], x[{6, {300, 1000}}] = -math.huge, -math.huge
      local want = cases.call(name, x:to("cpu"), nil, nil, {impl = "reference"})
      for _, impl in ipairs {ONE_WARP, "auto"} do
        local got = cases.call(name, x, nil, nil, {impl = impl})
        gpu.assert_close(got:to("cpu"), gpu.approx(want, {rtol = 1e-4, atol = 1e-4}))
      end
    end)
  end)
end

it("norms take w or b alone", function()
  local x, v = gpu.randn {5, 1001}, gpu.randn {1002}:narrow(1, 2, 1001)
  cases.check("layer_norm", x, {w = v})
  cases.check("layer_norm", x, {b = v})
end)

it("norms read nothing beside w and b, at any alignment of the rows", function()
  for _, dtype in ipairs {"bf16", "f32", "f64"} do
    for _, length in ipairs {5, 37, 4096, 4099} do
      local function vector(gap) return cases.inset({length}, dtype, gap):copy(gpu.randn {length}) end
      for gap = 0, 1 do
        local out = cases.inset({3, 3, length}, dtype, gap):narrow(2, 2, 2)
        local x = gpu.randn(out.shape, {dtype = dtype})
        cases.check("layer_norm", x, {w = vector(8), b = vector(8 + gap), out = out, impl = ONE_WARP})
      end
    end
  end
end)

it("scans of integers are exact, and wrap", function()
  for _, dtype in ipairs {"i8", "u16", "i32", "i64"} do
    local x = (gpu.randint(-60, 60, {3, 20001}) * 2 + 1):to(dtype)
    for _, name in ipairs {"cumsum", "cumprod"} do
      local want = x[name](x:to("cpu"), {dtype = dtype, impl = "reference"})
      equal(x[name](x, {dtype = dtype, impl = ONE_WARP}):to("cpu"):ne(want):sum():item(), 0)
    end
  end
end)
