--- The product of two matrices: c[i][j] is the sum of a[i][p] * b[p][j] over p. In f32, TF32 is too rough.
---
---     a[m][k], b[k][n], c[m][n]
local common = require "gpu.catalogue.common"

return gpu.problem {
  name = "gemm",
  sizes = {m = {1, 4096}, n = {1, 4096}, k = {1, 4096}},
  problems = {{m = 4096, n = 4096, k = 4096}},
  signature = {"a", "b", "c", "m", "n", "k"},
  setup = function(p, draw)
    return {a = draw {p.m, p.k}, b = draw {p.k, p.n}, c = common.empty(p, {p.m, p.n})}
  end,
  reference = function(d) return {c = gpu.gemm(d.a, d.b)} end,
  baseline = function(d)
    gpu.gemm(d.a, d.b, {out = d.c, impl = d.c.device:find("^cuda") and "cublas" or nil})
  end,
  baseline_name = "BLAS",
  flops = function(p) return 2 * p.m * p.n * p.k end,
}
