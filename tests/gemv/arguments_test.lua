-- What gemv and its reference refuse.
local support = require "support"

local a, x
before_each(function() a, x = gpu.ones {3, 4}, gpu.ones {4} end)

local function refuses(text, ...)
  local arguments = table.pack(...)
  gpu.assert_error(function() gpu.gemv(table.unpack(arguments, 1, arguments.n)) end, "gemv: " .. text)
end

describe("gemv", function()
  it("names operands that do not fit", function()
    refuses("a must have 2 dimensions, got 1 (4)", x, x)
    refuses("x must have 1 dimension, got 2 (4x1)", a, x:view {4, 1})
    refuses("a is 4x3 and x is 4: inner sizes differ", a:t(), x)
    refuses("a is f32 and x is f64: dtypes differ", a, x:to("f64"))
    refuses("the dtype of a must be f16, bf16, f32 or f64, got i8", a:to("i8"), x:to("i8"))
    refuses("x must be a tensor", a, {1, 2, 3, 4})
  end)

  it("names an out that does not fit", function()
    refuses("out is 4, and the result is 3", a, x, {out = gpu.empty {4}})
    refuses("out is f16, and the result is f32", a, x, {out = gpu.empty({3}, {dtype = "f16"})})
    refuses("out is an expanded view", a, x, {out = gpu.empty {1}:expand {3}})
    refuses("beta is 2, but there is no out", a, x, {beta = 2})
  end)

  it("refuses an out that overlaps an input, and takes one that only lies beside it", function()
    refuses("out overlaps a", a, x, {out = a:select(2, 1)})
    refuses("out overlaps x", a, x, {out = x:narrow(1, 2, 3)})
    gpu.gemv(a:narrow(2, 1, 3), x:narrow(1, 1, 3), {out = a:select(2, 4)})
    support.assert_equal(a[2]:totable(), {1, 1, 1, 3})
  end)

  it("refuses freed tensors, unknown options and unknown implementations", function()
    refuses("unknown option 'alhpa'", a, x, {alhpa = 2})
    gpu.assert_error(function() gpu.gemv(a, x, {impl = "refrence"}) end, "reference")
    x:free()
    refuses("x has been freed", a, x)
  end)
end)

describe("reference.gemv", function()
  it("gives the answer in f64 and leaves out alone", function()
    local out = gpu.full({3}, 10)
    local want = gpu.reference.gemv(a, x, {out = out, alpha = 2, beta = 0.5})
    assert(want.value.dtype == "f64")
    support.assert_equal({want.value:totable(), out:totable()}, {{13, 13, 13}, {10, 10, 10}})
  end)

  it("rejects a sum that misses one term", function()
    gpu.seed(1)
    local m, v = gpu.randn {32, 4096}, gpu.randn {4096}
    assert(not gpu.check(gpu.gemv(m:narrow(2, 1, 4095), v:narrow(1, 1, 4095)), gpu.reference.gemv(m, v)))
  end)

  it("names what it refuses", function()
    gpu.assert_error(function() gpu.reference.gemv(a, x:to("f16")) end, "gemv: a is f32 and x is f16")
    gpu.assert_error(function() gpu.reference.gemv(a, x, {precision = "tf32"}) end, "precision")
  end)
end)
