-- Which five tile sizes make the double-buffered gemm fastest on this GPU?
-- Stop it and start it again, or add a size to a list: the journal keeps what has been measured.
local args = gpu.args {n = 4096, strategy = "grid", seconds = 60, journal = "tiles.jsonl"}

if gpu.device() == "cpu" then
  print("double_buffer is a CUDA kernel, and there is no GPU to tune it on")
  return
end

local results = gpu.sweep {
  name = "double_buffer",
  problems = {n = {args.n}},
  params = {bm = {64, 128}, bn = {64, 128, 256}, bk = {8, 16}, tm = {8, 16}, tn = {4, 8}},
  where = function(p)
    local threads = (p.bm // p.tm) * (p.bn // p.tn)
    return threads >= 128 and threads <= 256
  end,
  setup = function(p)
    return {a = gpu.randn {p.n, p.n}, b = gpu.randn {p.n, p.n}, c = gpu.empty {p.n, p.n}}
  end,
  kernel = function(p)
    return gpu.impl("gemm", "double_buffer", {bm = p.bm, bn = p.bn, bk = p.bk, tm = p.tm, tn = p.tn})
  end,
  run = function(d, _, impl) gpu.gemm(d.a, d.b, {out = d.c, impl = impl}) end,
  expect = function(d) return {c = gpu.reference.gemm(d.a, d.b)} end,
  baseline = function(d) gpu.gemm(d.a, d.b, {out = d.c, impl = "cublas"}) end,
  baseline_name = "cublas",
  flops = function(p) return 2 * p.n ^ 3 end,
  strategy = args.strategy,
  budget = {seconds = args.seconds},
  journal = args.journal,
}

print(results)
results:assert_ok()
