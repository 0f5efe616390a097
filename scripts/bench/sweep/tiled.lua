-- Sweeps the five sizes of tiled.cu, checking every point. The defaults make 216 points.
local args = gpu.args {
  n = 2048,
  bx = {8, 16, 32},
  by = {8, 16},
  tx = {1, 2, 4, 8},
  ty = {2, 4, 8},
  bk = {8, 16, 32},
  journal = "tiled.jsonl",
}

local results = gpu.sweep {
  name = "tiled",
  problems = {n = {args.n}},
  params = {bx = args.bx, by = args.by, tx = args.tx, ty = args.ty, bk = args.bk},
  setup = function(p)
    return {a = gpu.randn {p.n, p.n}, b = gpu.randn {p.n, p.n}, c = gpu.empty {p.n, p.n}}
  end,
  kernel = function(p)
    return gpu.kernel {file = "tiled.cu", defines = {BX = p.bx, BY = p.by, TX = p.tx, TY = p.ty, BK = p.bk}}
  end,
  run = function(d, p, k)
    local grid = {p.n // (p.bx * p.tx), p.n // (p.by * p.ty)}
    k:launch({grid = grid, block = {p.bx, p.by}}, d.a, d.b, d.c, p.n)
  end,
  expect = function(d) return {c = gpu.reference.gemm(d.a, d.b)} end,
  flops = function(p) return 2 * p.n ^ 3 end,
  journal = args.journal,
}
print(results)
