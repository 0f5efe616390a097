-- What the ops along rows take, give and refuse.
local native = require "gpu.native"
local support = require "support"

local equal = support.assert_equal

it("take the last dimension unless told otherwise", function()
  local x = gpu.tensor {{1, 2}, {3, 4}}
  for _, same in ipairs {x:cumsum(), x:cumsum(2), x:cumsum(-1), x:cumsum {dim = 2}, x:cumsum(nil, {})} do
    equal(same:totable(), {{1, 3}, {3, 7}})
  end
  equal(x:cumprod(1):totable(), {{1, 2}, {3, 8}})
  equal({x:logsumexp(1).shape, x:logsumexp(1, {keepdim = true}).shape}, {{2}, {1, 2}})
  gpu.assert_close(x:layer_norm(nil, nil, {dim = 1, eps = 0}), gpu.tensor {{-1, -1}, {1, 1}})
end)

it("take a norm's options after any argument, also in a reference", function()
  local function norms(x, w)
    local opts = {eps = 3}
    return gpu.cat {x:layer_norm(opts), x:layer_norm(w, opts), x:layer_norm(nil, opts), x:rms_norm(opts)}
  end
  local x, w = gpu.tensor {-1, 1}, gpu.tensor {2, 4}
  local want = {-0.5, 0.5, -1, 2, -0.5, 0.5, -0.5, 0.5}
  gpu.assert_close(norms(x, w), want)
  gpu.assert_close(gpu.reference.of(norms, x, w).value, want)
end)

it("give f64 for integers, but 64-bit integers for their scans", function()
  local x = gpu.tensor({100, 100}, {dtype = "i8"})
  equal({x:softmax().dtype, x:rms_norm().dtype}, {"f64", "f64"})
  equal({x:cumsum().dtype, x:to("u8"):cumprod().dtype}, {"i64", "u64"})
  equal({x:cumsum():totable(), x:cumsum {dtype = "i8"}:totable()}, {{100, 200}, {100, -56}})
end)

it("sum 16-bit floats in more bits", function()
  equal(gpu.ones({1024}, {dtype = "bf16"}):cumsum()[-1], 1024)
end)

it("tell a watch what they read and write", function()
  local x, w, out = gpu.ones {2, 3}, gpu.ones {3}, gpu.empty {2, 3}
  local may_write = {}
  for _, use in ipairs(native.watch(function() x:rms_norm(w, {out = out}) end)) do
    may_write[use.serial] = use.may_write
  end
  equal(may_write, {[native.serial(x)] = false, [native.serial(w)] = false, [native.serial(out)] = true})
end)

it("name what is wrong", function()
  local x, w, freed = gpu.ones {4, 4}, gpu.ones {4}, gpu.ones {4}
  freed:free()
  for message, call in pairs {
    ["softmax: dim is 3"] = function() x:softmax(3) end,
    ["dim is given twice"] = function() x:cumsum(1, {dim = 1}) end,
    ["keepdim"] = function() x:softmax {keepdim = true} end,
    ["out is 4, and the result is 4x4"] = function() x:softmax {out = w} end,
    ["out is f16, and the result is f32"] = function() x:cumsum {out = x:to("f16")} end,
    ["out overlaps the tensor"] = function() x:softmax {out = x:t()} end,
    ["out overlaps w"] = function() x:rms_norm(x[1], {out = x}) end,
    ["out is an expanded view"] = function() x:softmax {out = w:expand {4, 4}} end,
    ["w is 3, and must be a vector of 4"] = function() x:rms_norm(gpu.ones {3}) end,
    ["b is 4x4, and must be a vector of 4"] = function() x:layer_norm(w, x) end,
    ["w is f64, and the result is f32"] = function() x:layer_norm(w:to("f64")) end,
    ["b must be a tensor"] = function() x:layer_norm(w, 1e-5) end,
    ["w must be a tensor"] = function() x:layer_norm({4}, w, w) end,
    ["w has been freed"] = function() x:rms_norm(freed) end,
    ["eps must be at least 0"] = function() x:rms_norm(w, {eps = -1}) end,
    ["got bool"] = function() x:cumsum {dtype = "bool"} end,
  } do
    gpu.assert_error(call, message)
  end
end)
