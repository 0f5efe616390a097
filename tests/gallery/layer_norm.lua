--- Layer norm, with three outputs.
local kit = require "gallery.kit"

local problem = gpu.problem {
  name = "layer_norm",
  sizes = {rows = {1, 1024}, cols = {1, 4096}},
  problems = {{rows = 1020, cols = 1000}},
  setup = function(p, draw)
    return {
      x = draw {p.rows, p.cols},
      gain = draw {p.cols},
      bias = draw {p.cols},
      y = gpu.empty {p.rows, p.cols},
      mean = gpu.empty {p.rows, 1},
      rstd = gpu.empty {p.rows, 1},
    }
  end,
  reference = function(d)
    local mean = d.x:mean {dim = 2, keepdim = true}
    local centred = d.x - mean
    local rstd = 1 / ((centred * centred):mean {dim = 2, keepdim = true} + 1e-5):sqrt()
    return {y = centred * rstd * d.gain + d.bias, mean = mean, rstd = rstd}
  end,
  bytes = function(p) return 8 * p.rows * p.cols end,
}

local function with_threads_a_row(threads, name, options)
  return kit.maker("layer_norm.cu", name, function(kernel, d, p)
    kernel:launch(kit.threads(threads * p.rows), d.x, d.gain, d.bias, d.y, d.mean, d.rstd, p.rows, p.cols)
  end, options)
end

local function two_pass(fault, options)
  return with_threads_a_row(kit.BLOCK, ("two_pass<%s>"):format(fault), options)
end

return {
  problem = problem,
  right = {
    {name = "two_pass", make = two_pass("none")},
    {name = "fast_math", make = two_pass("none", kit.FAST_MATH)},
    {name = "welford", make = with_threads_a_row(32, "welford")},
  },
  faults = {
    {name = "one_mean_too_many", kind = "stray write", operand = "mean",
      make = two_pass("one_mean_too_many")},
    {name = "centres_in_place", kind = "modified input", operand = "x", make = two_pass("centres_in_place")},
    {name = "f16_rstd", kind = "precision", make = two_pass("f16_rstd")},
    {name = "rstd_unwritten", kind = "unwritten", make = two_pass("rstd_unwritten")},
    {name = "no_epsilon", kind = "precision", make = two_pass("no_epsilon")},
    {name = "mean_is_first_element", kind = "wrong", make = two_pass("mean_is_first_element")},
    {name = "gain_by_row", kind = "wrong", make = two_pass("gain_by_row")},
  },
}
