--- The product of a sparse matrix in CSR form and a vector: y[i] is the sum of values[e] * x[columns[e]]
--- for e from starts[i] to starts[i + 1] - 1. A row may be empty, and its columns ascend but may repeat.
---
---     starts[rows + 1], columns[nonzeros], values[nonzeros], x[cols], y[rows]
local common = require "gpu.catalogue.common"

--- Random places, whatever the draw: a constant one would put the whole matrix in one element.
local function pattern(p)
  local places = gpu.randint(0, p.rows * p.cols - 1, {p.nonzeros}, {dtype = "i64"}):sort()
  local lengths = (places // p.cols + 1):bincount(p.rows)
  return lengths:cumsum {dtype = "i32"}:pad {1, 0}, (places % p.cols):to("i32")
end

local function product(d, p)
  local rows_begun = (d.starts:narrow(1, 1, p.rows) + 1):bincount(p.nonzeros + 1):narrow(1, 1, p.nonzeros)
  local terms = common.wide(d.values) * common.wide(d.x):index_select(1, d.columns + 1)
  return {y = gpu.zeros({p.rows}, {dtype = terms.dtype}):index_add(1, rows_begun:cumsum(), terms)}
end

return gpu.problem {
  name = "spmv",
  sizes = {rows = {1, 65536}, cols = {1, 65536}, nonzeros = {1, 65536}},
  problems = {{rows = 1 << 19, cols = 1 << 19, nonzeros = 1 << 24}},
  signature = {"starts", "columns", "values", "x", "y", "rows", "cols", "nonzeros"},
  setup = function(p, draw)
    local d = {values = draw {p.nonzeros}, x = draw {p.cols}, y = common.empty(p, {p.rows})}
    d.starts, d.columns = pattern(p)
    return d
  end,
  reference = product,
  baseline = common.baseline(product),
  baseline_name = "tensor ops",
  bytes = function(p) return (p.nonzeros + p.rows) * (4 + common.size(p)) end,
}
