--- One head of attention, in bf16.
local kit = require "gallery.kit"

local HEAD, MOST_KEYS = 64, 512

local problem = gpu.problem {
  name = "attention",
  dtype = "bf16",
  sizes = {queries = {1, 512}, keys = {1, MOST_KEYS}},
  problems = {{queries = 250, keys = 200}},
  setup = function(p, draw)
    return {
      q = draw {p.queries, HEAD},
      k = draw {p.keys, HEAD},
      v = draw {p.keys, HEAD},
      o = gpu.empty({p.queries, HEAD}, {dtype = p.dtype}),
    }
  end,
  reference = function(d)
    local scores = gpu.gemm(d.q, d.k:t()) / math.sqrt(HEAD)
    local weights = (scores - scores:max {dim = 2, keepdim = true}):exp()
    return {o = gpu.gemm(weights / weights:sum {dim = 2, keepdim = true}, d.v)}
  end,
  flops = function(p) return 4 * p.queries * p.keys * HEAD end,
}
-- With few queries, the maximum may grow so little that a kernel which never rescales is nearly right.
local crowded = problem:with {sizes = {queries = {64, 512}, keys = {64, MOST_KEYS}}}

local function with_threads_a_query(threads, name)
  return kit.maker("attention.cu", name, function(kernel, d, p)
    kernel:launch(kit.threads(threads * p.queries), d.q, d.k, d.v, d.o, p.queries, p.keys)
  end)
end

local function flash(fault)
  return with_threads_a_query(32, ("flash<%s>"):format(fault))
end

return {
  problem = problem,
  right = {
    {name = "flash", make = flash("none")},
    {name = "whole_row", make = with_threads_a_query(kit.BLOCK, "whole_row")},
  },
  faults = {
    {name = "without_last_value", kind = "dropped terms", make = flash("without_last_value")},
    {name = "half_the_head", kind = "unwritten", make = flash("half_the_head")},
    {name = "unscaled_scores", kind = "wrong", make = flash("unscaled_scores")},
    {name = "never_rescaled", kind = "wrong", make = flash("never_rescaled"), problem = crowded},
  },
}
