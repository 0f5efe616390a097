-- A nightly job. It exits with 1 if a kernel is wrong, or slower than in the run that was last accepted, and
-- leaves a page either way. Run it from cron or CI, with a folder that outlives the job.
local args = gpu.args({folder = ".", threshold = 3.0, accept = false}, {
  help = {accept = "make this run the one to beat, after a slowdown that was meant"},
})
local on_gpu = gpu.device() ~= "cpu"

local sgemm = gpu.sweep {
  name = "sgemm",
  problems = {n = on_gpu and {1024, 2048} or {32, 64}},
  setup = function(p)
    return {a = gpu.randn {p.n, p.n}, b = gpu.randn {p.n, p.n}, c = gpu.empty {p.n, p.n}}
  end,
  run = function(d) gpu.gemm(d.a, d.b, {out = d.c, impl = on_gpu and "tuned" or "reference"}) end,
  expect = function(d) return {c = gpu.reference.gemm(d.a, d.b)} end,
  flops = function(p) return 2 * p.n ^ 3 end,
}

local x = gpu.rand {on_gpu and 1 << 26 or 1 << 12}
gpu.assert_close(x:sum(), gpu.reference.sum(x))
local results = {sgemm, sum = gpu.bench(function() x:sum() end, {bytes = 4 * x:numel()})}

gpu.report(results, args.folder .. "/tonight.html", {title = "Nightly kernels"})
sgemm:assert_ok()

-- Comparing with a fixed run, and not with last night's, catches a slowdown of 1% a night too.
local accepted = args.folder .. "/accepted.json"
if args.accept or not io.open(accepted) then
  gpu.report(results, accepted)
  print("later runs will be compared with " .. accepted)
else
  local ok, comparison = gpu.compare(accepted, results, {threshold = args.threshold})
  print(comparison)
  os.exit(ok)
end
