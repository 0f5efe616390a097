-- The dtypes e4m3 and e5m2.
local support = require "support"

local equal = support.assert_equal
local INF, NAN = math.huge, 0 / 0

local FORMATS = {
  e4m3 = {mantissa = 3, bias = 7, largest = 0x7e},
  e5m2 = {mantissa = 2, bias = 15, largest = 0x7b},
}

--- The value of a code with no sign, as if the format had neither infinity nor NaN.
local function value_of(format, code)
  local exponent, fraction = code >> format.mantissa, code % (1 << format.mantissa) / (1 << format.mantissa)
  return (math.min(exponent, 1) + fraction) * 2.0 ^ (math.max(exponent, 1) - format.bias)
end

--- Every value, every tie and what lies either side of it, and the codes that they must round to.
local function roundings(format)
  local values, codes = {NAN}, {0x7f}
  local function add(value, code)
    table.move({value, -value}, 1, 2, #values + 1, values)
    table.move({code, code | 0x80}, 1, 2, #codes + 1, codes)
  end
  for code = 0, format.largest do
    local tie = (value_of(format, code) + value_of(format, code + 1)) / 2
    add(value_of(format, code), code)
    add(tie * (1 - 2 ^ -23), code)
    add(tie, code + code % 2)
    add(tie * (1 + 2 ^ -23), code + 1)
  end
  add(1e-40, 0)
  add(1e30, format.largest + 1)
  add(INF, format.largest + 1)
  return values, codes
end

--- Runs `fn`. An emulated GPU leaves built-in ops to the CPU, unless something watches its launches.
local function by_kernels(device, fn)
  if device == "cpu" then
    return fn()
  end
  support.needs_compiler()
  assert(#gpu.launches(fn) > 0)
end

local function check_rounding(dtype, device)
  local values, codes = roundings(FORMATS[dtype])
  for _, from in ipairs {"f32", "f64"} do
    equal(gpu.tensor(values, {dtype = from, device = device}):to(dtype):bitcast("u8"):totable(), codes)
  end
end

local function every_code(dtype, device)
  return gpu.arange(0, 255, 1, {dtype = "u8", device = "cpu"}):to(device):bitcast(dtype)
end

local function check_widening(dtype, device)
  for index, got in ipairs(every_code(dtype, device):to("f32"):totable()) do
    local code, sign = (index - 1) % 128, index > 128 and -1 or 1
    local beyond = dtype == "e5m2" and code == 0x7c and INF or NAN
    local want = sign * (code <= FORMATS[dtype].largest and value_of(FORMATS[dtype], code) or beyond)
    assert(got ~= got and want ~= want or got == want and 1 / got == 1 / want, index)
  end
end

--- The bits of what some ops give on a device.
local function results_of_ops(dtype, device)
  local all, results = every_code(dtype, device), {}
  local drawn = gpu.randn({64}, {dtype = dtype, device = device, generator = gpu.generator(1)})
  for i, t in ipairs {all * 3, all:sort(), drawn, drawn:max(), drawn:sum()} do
    results[i] = t:bitcast("u8"):totable()
  end
  results.wrong = select(2, gpu.check(all, all:to("f64"):minimum(100))).count
  assert(results.wrong > 0)
  return results
end

local KERNELS = gpu.device() == "cpu" and "emu:sm_75" or gpu.device()

for dtype in pairs(FORMATS) do
  describe(dtype, function()
    for _, device in ipairs {"cpu", KERNELS} do
      it("rounds to nearest even, and overflows to the code after its largest, on " .. device, function()
        by_kernels(device, function() check_rounding(dtype, device) end)
      end)

      it("widens every code on " .. device, function()
        by_kernels(device, function() check_widening(dtype, device) end)
      end)
    end

    it("gives the CPU's bits in elementwise ops, sorts, draws, reductions and checks", function()
      local want = results_of_ops(dtype, "cpu")
      by_kernels(KERNELS, function() equal(results_of_ops(dtype, KERNELS), want) end)
    end)

    it("is checked to one unit in the last place", function()
      local step = 2 ^ -FORMATS[dtype].mantissa
      support.passes(gpu.tensor({1 + step}, {dtype = dtype}), gpu.tensor {1})
      support.fails(gpu.tensor({1 + 2 * step}, {dtype = dtype}), gpu.tensor {1})
    end)

    it("is refused by the ops that cannot take it", function()
      local x = gpu.ones({1, 1, 2, 2}, {dtype = dtype})
      for _, call in ipairs {
        {gpu.gemv, x[1][1], x[1][1][1]}, {gpu.conv2d, x, x}, {gpu.attention, x, x, x}, {x.softmax, x, 4},
        {x.cumsum, x, 4},
      } do
        gpu.assert_error(function() call[1](table.unpack(call, 2)) end, dtype)
      end
    end)
  end)
end

for _, device in ipairs {"cpu", KERNELS} do
  it("uses a number that is too large for e4m3 as it is, on " .. device, function()
    by_kernels(device, function()
      local t = gpu.tensor({-2, 128, 448}, {dtype = "e4m3", device = device})
      equal(t:clamp(0, INF):totable(), {0, 128, 448})
      equal(t:lt(1000):totable(), {true, true, true})
      equal({(512 - t).dtype, (512 - t)[2]}, {"e4m3", 384})
    end)
  end)
end

it("prints its values", function()
  support.assert_contains(tostring(gpu.tensor({0.3, -448, 500}, {dtype = "e4m3"})), "0.312")
  equal({gpu.dtype_info("e4m3").max, gpu.dtype_info("e5m2").max}, {448, 57344})
end)

it("is passed to a kernel, by pointer and by value", function()
  support.needs_compiler()
  local device = gpu.device() == "cpu" and "emu:sm_89" or gpu.device()
  local kernel = gpu.kernel {arch = gpu.info(device).arch, source = [[
    #include <cuda_fp8.h>
    __global__ void scale(const __nv_fp8x2_e4m3 *x, __nv_fp8_e4m3 factor, __nv_fp8_e5m2 *y) {
        const float2 pair = float2(*x);
        y[0] = __nv_fp8_e5m2(pair.x * float(factor));
        y[1] = __nv_fp8_e5m2(pair.y * float(factor));
    }
  ]]}
  local x, y = gpu.tensor({1.5, -448}, {dtype = "e4m3", device = device}), gpu.zeros({2}, {device = device})
  local function launch(...)
    kernel:launch({grid = 1, block = 1}, ...)
  end
  gpu.assert_error(function() launch(x, 4, y) end, "must be a tensor of e5m2, got one of f32")
  y = y:to "e5m2"
  gpu.assert_error(function() launch(x, 500, y) end, "is 500, out of range for e4m3")
  launch(x, 4, y)
  equal(y:totable(), {6, -1792})
end)
