--- An inclusive prefix sum.
local kit = require "gallery.kit"

local WIDTH = 2048

--- A square matrix with ones where the column is at least `above` more than the row.
local function upper_triangle(side, above, dtype)
  local index = gpu.arange(1, side, {dtype = "i32"})
  return (index:view {side, 1} + above):le(index):to(dtype)
end

--- Products with triangles make each element a sum of its terms, whose bound allows for any order of adding.
--- Log steps would get the bound of a tree, which a serial scan does not meet.
local function prefix_sums(x, n)
  local width = math.min(n, WIDTH)
  local rows = kit.pieces(n, width)
  local padded = gpu.zeros({rows * width}, {dtype = x.dtype})
  padded:narrow(1, 1, n):copy(x)
  local folded = padded:view {rows, width}
  local within = gpu.gemm(folded, upper_triangle(width, 0, x.dtype))
  local before = gpu.gemm(upper_triangle(rows, 1, x.dtype):t(), folded:sum {dim = 2, keepdim = true})
  return (within + before):view {rows * width}:narrow(1, 1, n)
end

local problem = gpu.problem {
  name = "scan",
  sizes = {n = {1, 1 << 20}},
  problems = {{n = 1000003}},
  setup = function(p, draw)
    return {x = draw {p.n}, y = gpu.empty {p.n}, totals = gpu.empty {kit.pieces(p.n, kit.BLOCK)}}
  end,
  scratch = {"totals"},
  reference = function(d, p) return {y = prefix_sums(d.x, p.n)} end,
  bytes = function(p) return 8 * p.n end,
}
local short = problem:with {sizes = {n = {1, WIDTH}}, problems = {{n = 2000}}}
local crowded = problem:with {sizes = {n = {1 << 18, 1 << 20}}}

local function three_kernels(fault, totals_unscanned)
  return function()
    local tiles = kit.kernel("scan.cu", ("scan_tiles<%s>"):format(fault))
    local one_warp, add = kit.kernel("scan.cu", "one_warp"), kit.kernel("scan.cu", "add_earlier_tiles")
    return function(d, p)
      tiles:launch(kit.threads(p.n), d.x, d.y, d.totals, p.n)
      if not totals_unscanned then
        one_warp:launch({grid = 1, block = 32}, d.totals, d.totals, d.totals:numel())
      end
      add:launch(kit.threads(p.n), d.y, d.totals, p.n)
    end
  end
end

local function one_block(name, threads)
  return kit.maker("scan.cu", name, function(kernel, d, p)
    kernel:launch({grid = 1, block = threads}, d.x, d.y, p.n)
  end)
end

return {
  problem = problem,
  right = {
    {name = "three_kernels", make = three_kernels("none")},
    {name = "one_warp", make = one_block("one_warp", 32), problem = short},
    {name = "serial", make = one_block("serial", 1), problem = short},
  },
  faults = {
    {name = "no_barriers", kind = "race", make = three_kernels("no_barriers"), problem = crowded},
    {name = "f16_inputs", kind = "precision", make = three_kernels("f16_inputs")},
    {name = "without_last", kind = "dropped terms", make = three_kernels("without_last")},
    {name = "totals_unscanned", kind = "wrong", make = three_kernels("none", true)},
  },
}
