--- Softmax along each row.
local kit = require "gallery.kit"

local problem = gpu.problem {
  name = "softmax",
  sizes = {rows = {1, 1024}, cols = {1, 4096}},
  problems = {{rows = 1020, cols = 1000}},
  setup = function(p, draw) return {x = draw {p.rows, p.cols}, y = gpu.empty {p.rows, p.cols}} end,
  reference = function(d)
    local weights = (d.x - d.x:max {dim = 2, keepdim = true}):exp()
    return {y = weights / weights:sum {dim = 2, keepdim = true}}
  end,
  bytes = function(p) return 8 * p.rows * p.cols end,
}
local crowded = problem:with {sizes = {rows = {512, 1024}, cols = {512, 2048}}}
local vocabulary = problem:with {
  sizes = {rows = {1, 16}, cols = {1, 50257}},
  problems = {{rows = 16, cols = 50257}},
}

local function with_threads_a_row(threads, name, options)
  return kit.maker("softmax.cu", name, function(kernel, d, p)
    kernel:launch(kit.threads(threads * p.rows), d.x, d.y, p.rows, p.cols)
  end, options)
end

local function three_pass(variant, options)
  return with_threads_a_row(kit.BLOCK, ("three_pass<%s>"):format(variant), options)
end

local serial = kit.maker("softmax.cu", "serial", function(kernel, d, p)
  kernel:launch({grid = kit.pieces(p.rows, 8), block = 8}, d.x, d.y, p.rows, p.cols)
end)

return {
  problem = problem,
  right = {
    {name = "three_pass", make = three_pass("plain")},
    {name = "exp2_with_fma", make = three_pass("exp2_with_fma")},
    {name = "fast_math", make = three_pass("plain", kit.FAST_MATH)},
    {name = "online", make = with_threads_a_row(32, "online")},
    {name = "serial", make = serial},
    {name = "long_rows", make = three_pass("plain"), problem = vocabulary},
  },
  faults = {
    {name = "skips_seen_rows", kind = "stale", make = three_pass("skips_seen_rows")},
    {name = "no_barriers", kind = "race", make = three_pass("no_barriers"), problem = crowded},
    {name = "f16_exp", kind = "precision", make = three_pass("f16_exp")},
    {name = "first_1024_only", kind = "unwritten", make = three_pass("first_1024_only"), awkward = true},
    -- Fast math flushes subnormal weights, so that rows near -100 give NaN too, and not a rough answer.
    {name = "no_max", kind = "nan", make = three_pass("no_max", kit.FAST_MATH)},
    {name = "percent", kind = "scaled", make = three_pass("percent")},
    -- In a short row, clamping may leave the one large element alone at the top, which is nearly right.
    {name = "clamped", kind = "wrong", make = three_pass("clamped"), problem = crowded},
  },
}
