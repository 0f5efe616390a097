local data = require "index.data"
local support = require "support"

local equal, of = support.assert_equal, gpu.reference.of

before_each(function() gpu.seed(1) end)

local function operands(dtype, batch, heads, shared, queries, keys, channels, v_channels)
  local opts = {dtype = dtype}
  return gpu.randn({batch, heads, queries, channels}, opts), gpu.randn({batch, shared, keys, channels}, opts),
    gpu.randn({batch, shared, keys, v_channels or channels}, opts)
end

--- The same elements, stored as batch x position x head x channel.
local function by_position(t)
  return t:permute {1, 3, 2, 4}:contiguous():permute {1, 3, 2, 4}
end

for _, impl in ipairs(gpu.impls("attention")) do
  describe(impl, function()
    local function meets_bounds(q, k, v, opts)
      local want = of(gpu.attention, q, k, v, opts)
      opts.impl = impl
      gpu.assert_close(gpu.attention(q, k, v, opts), want)
    end

    for name, case in pairs {
      ["equal lengths"] = {"bf16", 2, 2, 2, 70, 70, 64},
      ["more keys, and shared heads"] = {"f16", 1, 4, 2, 33, 150, 32},
      ["more queries, and other channels in v"] = {"bf16", 1, 1, 1, 150, 20, 24, 40},
      ["one query"] = {"bf16", 2, 2, 1, 1, 130, 16},
      ["one key"] = {"f16", 1, 2, 2, 5, 1, 8},
    } do
      it("meets the derived bounds with " .. name, function()
        local q, k, v = operands(table.unpack(case))
        meets_bounds(q, k, v, {})
        meets_bounds(q, k, v, {causal = true, scale = 0.3})
      end)
    end

    it("meets them on offset, large, tiny and constant data", function()
      local q, k, v = operands("bf16", 1, 1, 1, 40, 140, 16)
      for _, line in ipairs {{1, 100}, {100, 0}, {1e-6, 0}, {0, 0.7}} do
        meets_bounds(q * line[1] + line[2], k * line[1] + line[2], v * line[1] + line[2], {causal = true})
      end
    end)

    it("takes any strides, in out too", function()
      local q, k, v = operands("bf16", 2, 2, 2, 20, 30, 16)
      meets_bounds(by_position(q), by_position(k), by_position(v), {out = by_position(q)})
      local repeated = k:narrow(1, 1, 1):expand(k.shape)
      meets_bounds(data.strided(q), repeated, data.strided(v), {out = data.strided(q)})
    end)

    it("can be recorded in a graph", function()
      local q, k, v = operands("bf16", 1, 2, 2, 40, 40, 16)
      local out = gpu.empty(q.shape, {dtype = "bf16"})
      local graph = gpu.graph(function() gpu.attention(q, k, v, {out = out, causal = true, impl = impl}) end)
      q:normal()
      graph:launch()
      gpu.assert_close(out, of(gpu.attention, q, k, v, {causal = true}))
    end)
  end)
end

it("takes with auto what cuDNN refuses", function()
  for _, case in ipairs {{"f32", 8, 1}, {"f16", 5, 1}, {"f16", 264, 0.1}, {"f16", 8, -1}, {"f16", 8, 0}} do
    local q, k, v = operands(case[1], 1, 2, 2, 9, 9, case[2])
    local opts = {scale = case[3], causal = true}
    gpu.assert_close(gpu.attention(q, k, v, opts), of(gpu.attention, q, k, v, opts))
  end
end)

it("survives huge scores, ignores a key whose score is minus infinity, and passes NaN on", function()
  local function attend(query, keys)
    local v = gpu.tensor {10, 20, 30}:view {1, 1, 3, 1}
    return gpu.attention(gpu.full({1, 1, 1, 1}, query), gpu.tensor(keys):view(v.shape), v):item()
  end
  equal({attend(1e30, {1, 1e30, 2}), attend(1, {-math.huge, 5, 5})}, {20, 25})
  for _, odd in ipairs {attend(1, {1, 0 / 0, 2}), attend(1, {1, math.huge, 2})} do
    assert(odd ~= odd)
  end
end)

it("gives zeros with no keys, the mean with no channels, and nothing with no queries", function()
  equal(gpu.attention(operands("f32", 1, 1, 1, 2, 0, 1)):totable(), {{{{0}, {0}}}})
  local q, k, v = operands("f32", 1, 1, 1, 1, 5, 0, 3)
  gpu.assert_close(gpu.attention(q, k, v), v:mean {dim = 3, keepdim = true})
  equal(gpu.attention(operands("f32", 2, 1, 1, 0, 4, 8)).shape, {2, 1, 0, 8})
end)

it("names what is wrong with the operands", function()
  local q, k, v = operands("f32", 2, 4, 2, 3, 5, 8)
  for message, arguments in pairs {
    ["q must have 4 dimensions (batch x head x position x channel), got 3 (4x3x8)"] = {q[1], k, v},
    ["the dtype of q must be f16, bf16, f32 or f64, got i32"] = {q:to("i32"), k, v},
    ["q is f32 and v is f16: dtypes differ"] = {q, k, v:to("f16")},
    ["q is 1x4x3x8, k is 2x2x5x8 and v is 2x2x5x8: batch sizes differ"] = {q:narrow(1, 1, 1), k, v},
    ["the heads of k must divide those of q"] = {q:narrow(2, 1, 3), k, v},
    ["k and v differ in heads"] = {q, k, v:narrow(2, 1, 1)},
    ["k and v differ in positions"] = {q, k, v:narrow(3, 1, 4)},
    ["q and k differ in channels"] = {q, k:narrow(4, 1, 4), v},
    ["scale must be finite"] = {q, k, v, {scale = math.huge}},
    ["out overlaps q"] = {q, k, v, {out = q}},
    ["out is 2x2x5x8, and the result is 2x4x3x8"] = {q, k, v, {out = k:clone()}},
  } do
    gpu.assert_error(function() gpu.attention(table.unpack(arguments)) end, message)
    if not message:find("dtypes differ") and not message:find("overlaps") then -- a reference has f64 copies
      gpu.assert_error(function() of(gpu.attention, table.unpack(arguments)) end, message)
    end
  end
end)
