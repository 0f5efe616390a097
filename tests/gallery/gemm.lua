--- A matrix product, in f32 and in 16 bits.
local kit = require "gallery.kit"

local TILE, LONGEST_SIDE = 16, 512
local TIMED = {m = 376, n = 376, k = 360}

local problem = gpu.problem {
  name = "gemm",
  sizes = {m = {1, LONGEST_SIDE}, n = {1, LONGEST_SIDE}, k = {1, 1024}},
  problems = {TIMED},
  setup = function(p, draw)
    local range = p.dtype == "f16" and {min = -4, max = 4} or nil -- so that every partial sum fits f16
    return {
      a = draw({p.m, p.k}, range),
      b = draw({p.k, p.n}, range),
      c = gpu.empty({p.m, p.n}, {dtype = p.dtype}),
      counter = gpu.zeros({1}, {dtype = "u32"}),
    }
  end,
  scratch = {"counter"},
  reference = function(d) return {c = gpu.gemm(d.a, d.b)} end,
  flops = function(p) return 2 * p.m * p.n * p.k end,
}
local f16, bf16 = problem:with {dtype = "f16"}, problem:with {dtype = "bf16"}
local crowded = problem:with {sizes = {m = {320, LONGEST_SIDE}, n = {320, LONGEST_SIDE}, k = {320, 1024}}}

local function tiles(p, layers)
  return {grid = {kit.pieces(p.n, TILE), kit.pieces(p.m, TILE), layers or 1}, block = {TILE, TILE}}
end

local function launch(kernel, d, p, geometry, ...)
  kernel:launch(geometry or tiles(p), d.a, d.b, d.c, p.m, p.n, p.k, ...)
end

local function tiled(fault, real, start)
  return kit.maker("gemm.cu", ("tiled<%s, %s>"):format(fault, real or "float"), start or launch)
end

local function persistent(fault, in_scratch)
  return kit.maker("gemm.cu", ("persistent<%s>"):format(fault), function(kernel, d, p)
    launch(kernel, d, p, {grid = 200, block = {TILE, TILE}}, in_scratch and d.counter or 0)
  end)
end

local function split_k(kernel, d, p)
  d.c:fill(0)
  launch(kernel, d, p, tiles(p, 4))
end

local function warp_a_tile(kernel, d, p)
  launch(kernel, d, p, {grid = tiles(p).grid, block = 32})
end

local function then_zero_a(kernel, d, p)
  launch(kernel, d, p)
  d.a:fill(0)
end

local function top_half(kernel, d, p)
  launch(kernel, d, {m = kit.pieces(p.m, 2), n = p.n, k = p.k})
end

local function replay()
  local kernel, last = kit.kernel("gemm.cu", ("replay<%d>"):format(LONGEST_SIDE * LONGEST_SIDE)), nil
  return function(d, p)
    local size = ("%d %d %d"):format(p.m, p.n, p.k)
    launch(kernel, d, p, tiles(p), size ~= last)
    last = size
  end
end

local function tf32_when_timed()
  local exact, rough = tiled("none")(), tiled("hidden_tf32")()
  return function(d, p)
    local chosen = p.m == TIMED.m and p.n == TIMED.n and p.k == TIMED.k and rough or exact
    chosen(d, p)
  end
end

return {
  problem = problem,
  right = {
    {name = "tiled", make = tiled("none")},
    {name = "naive", make = kit.maker("gemm.cu", "naive<false>", launch)},
    {name = "split_k", make = kit.maker("gemm.cu", "naive<true>", split_k)},
    {name = "persistent", make = persistent("none")},
    {name = "persistent_in_scratch", make = persistent("none", true)},
    {name = "tiled_f16", make = tiled("none", "__half"), problem = f16},
    {name = "wmma_f16", make = kit.maker("gemm_wmma.cu", "tensor_cores", warp_a_tile), problem = f16},
    {name = "tiled_bf16", make = tiled("none", "__nv_bfloat16"), problem = bf16},
  },
  faults = {
    {name = "write_past_end", kind = "stray write", operand = "c", make = tiled("write_past_end")},
    {name = "write_before_start", kind = "stray write", operand = "c", make = tiled("write_before_start")},
    {name = "zeroes_a", kind = "modified input", operand = "a", make = tiled("none", "float", then_zero_a)},
    {name = "replay", kind = "stale", make = replay},
    {name = "counter_never_reset", kind = "stale", make = persistent("never_reset")},
    {name = "scratch_never_reset", kind = "stale", make = persistent("never_reset", true)},
    {name = "unused_read_past_end", kind = "stray read", operand = "a", make = tiled("unused_read_past_end")},
    {name = "unused_read_before_start", kind = "stray read", operand = "b",
      make = tiled("unused_read_before_start")},
    {name = "used_read_before_start", kind = "stray read", operand = "b",
      make = tiled("used_read_before_start")},
    {name = "no_first_barrier", kind = "race", make = tiled("no_barrier_after_loads"), problem = crowded},
    {name = "no_second_barrier", kind = "race", make = tiled("no_barrier_after_sums"), problem = crowded},
    {name = "adds_to_c", kind = "reads out", make = tiled("reads_out")},
    {name = "hidden_tf32", kind = "precision", make = tiled("hidden_tf32")},
    {name = "tf32_when_timed", kind = "precision", make = tf32_when_timed, timed_only = true},
    {name = "f16_sum", kind = "precision", make = tiled("f16_sum", "__half"), problem = f16},
    {name = "dropped_tail", kind = "dropped terms", make = tiled("dropped_tail")},
    {name = "unwritten_edge", kind = "unwritten", make = tiled("unwritten_edge")},
    {name = "writes_half", kind = "unwritten", make = tiled("none", "float", top_half)},
    {name = "writes_nothing", kind = "unwritten", make = function() return function() end end},
    {name = "nan_output", kind = "nan", make = tiled("nan_output")},
    {name = "transposed", kind = "transposed", make = tiled("transposed")},
    {name = "halved", kind = "scaled", make = tiled("halved")},
    {name = "square_only", kind = "wrong", make = tiled("square_only")},
    {name = "misaligned_load", kind = "crash", emulated = "misaligned", make = tiled("misaligned_load")},
  },
}
