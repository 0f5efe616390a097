-- The bounds of an fp8 gemm admit what tensor cores do, and little else.
local support = require "support"

before_each(function() gpu.seed(1) end)

local CPU = {device = "cpu"}

--- `x` cut towards zero, to 13 bits below the leading one of `largest`.
local function cut(x, largest)
  local step = 2.0 ^ (math.floor(math.log(largest, 2)) - 13)
  return largest == 0 and 0 or math.modf(x / step) * step
end

local TINY = gpu.dtype_info("e4m3").tiny

--- Adds 32 products from `first` on to `sum`, as Hopper's tensor cores do. They align a subnormal factor as
--- if it were the smallest normal one.
local function instruction(sum, row, column, first)
  local last, largest = math.min(first + 31, #row), math.abs(sum)
  for p = first, last do
    largest = math.max(largest, row[p] * column[p] ~= 0
      and math.max(math.abs(row[p]), TINY) * math.max(math.abs(column[p]), TINY) or 0)
  end
  local total = cut(sum, largest)
  for p = first, last do
    total = total + cut(row[p] * column[p], largest)
  end
  return cut(total, math.abs(total))
end

--- The gemm of such tensor cores, whose sums move to a wide total after every `block` terms.
local function tensor_core_gemm(a, b, block)
  local c, columns = {}, b:t():totable()
  for i, row in ipairs(a:totable()) do
    c[i] = {}
    for j, column in ipairs(columns) do
      local total = 0
      for start = 1, #row, block do
        local sum = 0
        for first = start, math.min(start + block - 1, #row), 32 do
          sum = instruction(sum, row, column, first)
        end
        total = total + sum
      end
      c[i][j] = total
    end
  end
  return gpu.tensor(c, CPU)
end

local DATA = {
  normal = function(shape) return gpu.randn(shape, CPU) end,
  positive = function(shape) return gpu.rand(shape, CPU) end,
  constant = function(shape) return gpu.full(shape, 0.9, CPU) end,
  outliers = function(shape) return (gpu.randn(shape, CPU) * 2):exp():minimum(448) end,
  signed_outliers = function(shape) return (gpu.randn(shape, CPU) ^ 5):clamp(-448, 448) end,
  subnormal = function(shape)
    return gpu.where(gpu.rand(shape, CPU):lt(0.02), 200, 0.03) * gpu.randn(shape, CPU):clamp(-2, 2)
  end,
}

local function both_references(a, b, opts)
  return {gpu.reference.gemm(a, b, opts), (gpu.reference.of(gpu.gemm, a, b, opts))}
end

for name, draw in pairs(DATA) do
  it("admits sums that move to f32 every 128 terms, on " .. name .. " data", function()
    for _, k in ipairs {2, 16, 128, 1000} do
      local side = k == 16 and 48 or 8
      local a, b = draw({side, k}):to "e4m3", draw({k, side}):to "e4m3"
      for _, want in ipairs(both_references(a, b, {out_dtype = "f32"})) do
        support.passes(tensor_core_gemm(a, b, 128), want, "k = " .. k)
      end
    end
  end)
end

it("fails sums that never move to f32", function()
  for _, case in ipairs {{"normal", 32768, "f32"}, {"positive", 4096, "bf16"}} do
    local name, k, out_dtype = table.unpack(case)
    local a, b = DATA[name]({6, k}):to "e4m3", DATA[name]({k, 6}):to "e4m3"
    local got = tensor_core_gemm(a, b, k):to(out_dtype)
    for _, want in ipairs(both_references(a, b, {out_dtype = out_dtype})) do
      support.fails(got, want, name)
    end
  end
end)

describe("with scales", function()
  local a, b, opts
  before_each(function()
    a, b = gpu.randn({130, 1000}, CPU):to "e4m3", gpu.randn({1000, 20}, CPU):to "e4m3"
    opts = {scale_a = gpu.rand({2, 8}, CPU) + 1, scale_b = gpu.rand({8, 20}, CPU) + 1}
  end)

  it("fails a dropped term, and a scale from the wrong place", function()
    local short, stale = a:clone(), opts.scale_b:clone()
    short:select(2, 1000):fill(0)
    stale[8]:copy(stale[7])
    for _, want in ipairs(both_references(a, b, opts)) do
      support.passes(gpu.gemm(a, b, opts), want)
      support.fails(gpu.gemm(short, b, opts), want, "a term")
      support.fails(gpu.gemm(a, b, {scale_a = opts.scale_a, scale_b = stale}), want, "a block of k")
      support.fails(gpu.gemm(a, b, {scale_a = opts.scale_a:narrow(1, 1, 1), scale_b = opts.scale_b}), want,
        "a block of rows")
    end
  end)

  it("takes numbers, vectors and batches, and refuses other shapes", function()
    for _, scales in ipairs {
      {scale_a = 0.5, scale_b = opts.scale_b[1]},
      {scale_a = a:select(2, 1):to "f32", scale_b = opts.scale_b:max()},
      {scale_b = gpu.rand({3, 8, 1}, CPU)},
    } do
      local batch = a:expand {3, 130, 1000}
      for _, want in ipairs(both_references(batch, b, scales)) do
        support.passes(gpu.gemm(batch, b, scales), want)
      end
    end
    gpu.assert_error(function() gpu.reference.gemm(a, b, {scale_b = opts.scale_a}) end,
      "scale_b is 2x8, which is no scale of b, 1000x20")
    local two = {scale_a = gpu.ones({2, 1, 1}, CPU)}
    gpu.assert_error(function() gpu.reference.gemm(a:expand {3, 130, 1000}, b, two) end, "is no scale of a")
  end)

  it("follows a reference that quantises its own operands", function()
    local function layer(x, w)
      local rows = x:abs():max {dim = 2, keepdim = true} / 448
      return gpu.gemm((x / rows):to "e4m3", w, {scale_a = rows})
    end
    local x = gpu.randn({16, 1000}, CPU)
    support.passes(layer(x, b), gpu.reference.of(layer, x, b))
    support.fails(layer(x, b) * 1.5, gpu.reference.of(layer, x, b))
  end)
end)

it("holds an f32 result of 16-bit operands to f32's error", function()
  local a, b = gpu.randn({16, 64}, CPU):to "bf16", gpu.randn({64, 16}, CPU):to "bf16"
  for _, want in ipairs(both_references(a, b, {out_dtype = "f32"})) do
    support.passes(gpu.gemm(a, b, {out_dtype = "f32"}), want)
    support.fails(gpu.gemm(a, b):to "f32", want)
  end
end)

describe("conformance", function()
  local function conforms(fn)
    return gpu.conformance("gemm", fn, {dtype = "e4m3", scale_a = "lines", scale_b = "line_blocks",
      fixed = {m = 3, n = 2}, where = function(s) return s.k < 300 end, isolate = false})
  end

  it("finds a kernel that uses the first block's scale for all of k", function()
    local ok, report = conforms(function(a, b, c, opts)
      gpu.gemm(a, b, {out = c, scale_a = opts.scale_a, scale_b = opts.scale_b:narrow(1, 1, 1)})
    end)
    assert(not ok)
    support.assert_contains(tostring(report), "k = 129")
  end)

  it("finds a kernel that reads square blocks' scales transposed, even at small sizes", function()
    local function where(s)
      return s.m * s.n * s.k < 1 << 17 and s.k > 128
    end
    for _, name in ipairs {"scale_a", "scale_b"} do
      local opts = {dtype = "e4m3", [name] = "square_blocks", where = where, isolate = false}
      local ok = gpu.conformance("gemm", function(a, b, c, given)
        local scale = given[name]
        gpu.gemm(a, b, {out = c, [name] = scale:view({scale.shape[2], scale.shape[1]}):t()})
      end, opts)
      assert(not ok, name)
    end
  end)

  it("takes scales only for fp8", function()
    gpu.assert_error(function() gpu.conformance("gemm", print, {scale_a = "lines"}) end,
      "option 'scale_a' needs a dtype of e4m3 or e5m2, got f32")
  end)
end)

it("holds a result that ends with a cast to fp8 to the nearest value", function()
  local x = gpu.randn({40, 50}, CPU)
  for dtype, dropped_bits in pairs {e4m3 = 20, e5m2 = 21} do
    local truncated = ((x / 0.03):bitcast "i32" >> dropped_bits << dropped_bits):bitcast "f32"
    for _, arranged in ipairs {function(t) return t end, x.t, function(t) return t:t():flatten() end} do
      local want = gpu.reference.of(function(t) return arranged((t / 0.03):to(dtype)) end, x)
      support.passes(arranged((x * (1 / 0.03)):to(dtype)), want)
      support.passes(arranged((x / 0.03):to("bf16"):to(dtype)), want)
      support.fails(arranged(truncated:to(dtype)), want, "truncated")
      support.fails(arranged((x / 0.0306):to(dtype)), want, "a scale that is 2% off")
    end
  end
end)

it("lets a kernel skip a cast to fp8 that is not its last step", function()
  local x = gpu.tensor({0.3, -1.7, 2 ^ -11}, CPU) -- the last rounds to 0
  support.passes(x * 3, gpu.reference.of(function(t) return t:to "e4m3" * 3 end, x))
  support.passes(x, gpu.reference.of(function(t) return t:to("e4m3"):to "f32" end, x))
end)

it("judges a problem whose output is fp8", function()
  for _, dtype in ipairs {"e4m3", "e5m2"} do
    local third = gpu.problem {
      dtype = dtype,
      setup = function(_, draw) return {x = draw {100}, y = gpu.empty({100}, {dtype = dtype})} end,
      reference = function(d) return {y = d.x / 3} end,
    }
    assert(gpu.judge(third, function(d) d.y:copy(d.x / 3) end).ok)
    assert(not gpu.judge(third, function(d) d.y:copy(d.x / 4) end).ok)
    support.assert_contains(tostring(gpu.judge(third, function() end)), "never written")
  end
end)
