-- A nightly job. It exits with 1 if a kernel is wrong, or slower than on the night that was last accepted,
-- and leaves a page either way. Run it from cron or CI, with a folder that outlives the job.
local args = gpu.args({folder = ".", threshold = 3.0, passes = 3, accept = false}, {
  help = {accept = "make tonight the one to beat, after a slowdown that was meant"},
})
local on_gpu = gpu.device() ~= "cpu"

local SGEMM = {
  name = "sgemm",
  problems = {n = on_gpu and {1024, 2048} or {32, 64}},
  setup = function(p)
    return {a = gpu.randn {p.n, p.n}, b = gpu.randn {p.n, p.n}, c = gpu.empty {p.n, p.n}}
  end,
  run = function(d) gpu.gemm(d.a, d.b, {out = d.c, impl = on_gpu and "tuned" or "reference"}) end,
  expect = function(d) return {c = gpu.reference.gemm(d.a, d.b)} end,
  flops = function(p) return 2 * p.n ^ 3 end,
  isolate = false, -- a crash should end this job
}

local function time_sum()
  local x = gpu.rand {on_gpu and 1 << 26 or 1 << 12}
  gpu.assert_close(x:sum(), gpu.reference.sum(x))
  return gpu.bench(function() x:sum() end, {bytes = 4 * x:numel(), max_time = 0.02})
end

-- A card can run one kernel a few percent slower for a while, so each row is judged by its fastest pass.
local tonight, accepted = {}, {}
for pass = 1, args.passes do
  local sgemm = gpu.sweep(SGEMM)
  tonight[pass] = {sgemm, sum = time_sum()}
  accepted[pass] = ("%s/accepted.%d.json"):format(args.folder, pass)
  gpu.report(tonight[pass], args.folder .. "/tonight.html", {title = "Nightly kernels"})
  sgemm:assert_ok()
end

-- Comparing with a fixed night, and not with the last, also catches a slowdown of 1% a night.
if args.accept or not io.open(accepted[1]) then
  for pass, path in ipairs(accepted) do
    gpu.report(tonight[pass], path)
  end
  print(("later runs will be compared with %s/accepted.*.json"):format(args.folder))
else
  local ok, comparison = gpu.compare(accepted, tonight, {threshold = args.threshold})
  print(comparison)
  os.exit(ok)
end
