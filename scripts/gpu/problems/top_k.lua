--- Finds the k greatest elements of each row, the greatest first, and their columns. Equal elements may be
--- chosen and ordered in any way, and k is at most cols.
---
---     x[rows][cols], values[rows][k], indices[rows][k]
local common = require "gpu.catalogue.common"

local function are_right_indices(indices, d, p)
  if (indices:lt(0) | indices:ge(p.cols)):any():item() then
    return false, ("an index is outside 0 to %d"):format(p.cols - 1)
  end
  local sorted = indices:sort(2)
  if sorted:narrow(2, 1, p.k - 1):eq(sorted:narrow(2, 2, p.k - 1)):any():item() then
    return false, "an index occurs twice in a row"
  end
  local named, greatest = d.x:gather(2, indices + 1), d.x:topk(p.k)
  return named:eq(greatest):all():item(), "the elements that they name are not the greatest, in order"
end

return gpu.problem {
  name = "top_k",
  sizes = {rows = {1, 256}, cols = {1, 50257}, k = {1, 64}},
  fit = function(p) return {dtype = p.dtype, rows = p.rows, cols = math.max(p.cols, p.k), k = p.k} end,
  problems = {{rows = 256, cols = 50257, k = 50}},
  signature = {"x", "values", "indices", "rows", "cols", "k"},
  setup = function(p, draw)
    return {
      x = draw {p.rows, p.cols},
      values = common.empty(p, {p.rows, p.k}),
      indices = gpu.empty({p.rows, p.k}, {dtype = "i32"}),
    }
  end,
  reference = function(d, p) return {values = d.x:topk(p.k), indices = are_right_indices} end,
  baseline = function(d, p)
    local values, indices = d.x:topk(p.k)
    d.values = values
    d.indices:copy(indices - 1)
  end,
  baseline_name = "built-in",
  bytes = function(p) return p.rows * p.cols * common.size(p) end,
}
