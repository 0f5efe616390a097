-- The derived bounds of attention.
local support = require "support"

local of = gpu.reference.of

local OVER_KEYS = {dim = 2, keepdim = true}

before_each(function() gpu.seed(1) end)

--- What a flash kernel computes for one head: f32 sums over blocks of 64 keys, and weights in bf16.
local function flash(q, k, v, scale, lag)
  local queries, keys = q.shape[3], k.shape[3]
  local highest, total, sums = gpu.full({queries, 1}, -1e30), 0, 0
  for first = 1, keys, 64 do
    local block = {1, 1, {first, math.min(first + 63, keys)}}
    local scores = gpu.gemm(q[{1, 1}]:to("f32"), k[block]:to("f32"):t()) * (scale / math.sqrt(q.shape[4]))
    if lag then -- causal, and right if it is 0
      local last_seen = (gpu.arange(1, queries) - lag):maximum(1):view {queries, 1}
      scores = gpu.where(last_seen:ge(gpu.arange(first, block[3][2])), scores, -math.huge)
    end
    local raised = highest:maximum(scores:max(OVER_KEYS))
    local weights, shrink = (scores - raised):exp(), (highest - raised):exp()
    total, highest = total * shrink + weights:sum(OVER_KEYS), raised
    sums = sums * shrink + gpu.gemm(weights:to("bf16"):to("f32"), v[block]:to("f32"))
  end
  return (sums / total):to("bf16"):view {1, 1, queries, -1}
end

local function operands(queries, keys, change)
  local function draw(length)
    local x = gpu.randn {1, 1, length, 32}
    return (change and change(x) or x):to("bf16")
  end
  return draw(queries), draw(keys), draw(keys)
end

local function without_last_key(t)
  return t:narrow(3, 1, t.shape[3] - 1)
end

it("pass a bf16 flash attention on all data", function()
  for name, change in pairs {
    normal = function(x) return x end,
    positive = function(x) return x:abs() end,
    constant = function(x) return x * 0 + 0.7 end,
    integers = function(x) return x * 2 // 1 end,
    offset = function(x) return x + 100 end,
    large = function(x) return x * 100 end,
    tiny = function(x) return x * 1e-6 end,
  } do
    local q, k, v = operands(66, 70, change)
    for _, causal in ipairs {false, true} do
      local want = of(gpu.attention, q, k, v, {causal = causal})
      local ok, report = gpu.check(flash(q, k, v, 1, causal and 0), want)
      assert(ok, name .. ": " .. tostring(report))
    end
  end
end)

it("refuse a lost key, a scale that is 2% off, and a mask that is off by one", function()
  local q, k, v = operands(64, 300)
  local want, causal = of(gpu.attention, q, k, v), of(gpu.attention, q, k, v, {causal = true})
  assert(not gpu.check(flash(q, without_last_key(k), without_last_key(v), 1), want))
  assert(not gpu.check(flash(q, k, v, 1.02), want))
  assert(not gpu.check(flash(q, k, v, 1, 1), causal) and not gpu.check(flash(q, k, v, 1, -1), causal))
end)

it("are those of the formula, with the errors of computed operands", function()
  local function formula(q, k, v)
    local scores = gpu.gemm(q[{1, 1}], k[{1, 1}]:t()) * 0.2
    local weights = (scores - scores:max(OVER_KEYS)):exp()
    return gpu.gemm(weights / weights:sum(OVER_KEYS), v[{1, 1}])
  end
  local q, k, v = operands(9, 20)
  local exact = of(function() return gpu.attention(q, k, v, {scale = 0.2}) end)
  local computed = of(function() return gpu.attention(q * 1.001, k, v, {scale = 0.2, impl = "no such"}) end)
  gpu.assert_close(computed.bound[{1, 1}], of(function() return formula(q * 1.001, k, v) end).bound)
  assert(computed.norm_bound > 1.1 * exact.norm_bound)
end)

it("write an out that the reference owns, and no other", function()
  local q, k, v = operands(3, 4)
  local function into(out)
    gpu.attention(q, k, v, {out = out})
    return out
  end
  local out = gpu.zeros(q.shape, {dtype = "bf16"})
  gpu.assert_close(of(into, out).bound, of(gpu.attention, q, k, v).bound)
  gpu.assert_error(function() of(function() return into(out) end) end, "may write only its arguments")
  support.assert_equal(out:amax():item(), 0)
end)

it("are right across pieces, whose size bounds the memory", function()
  -- The peak cannot be reset, so this has a process of its own. A CPU has the smaller pieces.
  local output = support.output_of(support.gpulua {"--device", "cpu", "-e", [[
    local q, k, v = gpu.randn {1, 2, 50, 2}, gpu.randn {1, 1, 2000, 2}, gpu.randn {1, 1, 2000, 2}
    gpu.assert_close(gpu.attention(q, k, v), gpu.reference.of(gpu.attention, q, k, v))
    local causal = {causal = true}
    gpu.assert_close(gpu.attention(q, k, v, causal), gpu.reference.of(gpu.attention, q, k, v, causal))
    print(gpu.memory().peak)
  ]]})
  assert(tonumber(output) < 30 * 8 * 2 ^ 16, output)
end)
