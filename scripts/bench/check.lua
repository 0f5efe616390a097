--- How long checks take. Fails if one misses its target.
local format = require "gpu.format"

local args = gpu.args {n = 4096}

local CHECK_TARGET, CONFORMANCE_TARGET = 1e-3, 3 -- seconds, on an H100 at n = 4096

local a, b = gpu.randn {args.n, args.n}, gpu.randn {args.n, args.n}
local c, want = gpu.gemm(a, b), gpu.reference.gemm(a, b)
local check = gpu.bench(function() gpu.assert_close(c, want) end, {clock = "wall"})
local plain = gpu.bench(function() gpu.assert_close(c, c) end, {clock = "wall"})
local spoiled = c:clone()
spoiled[args.n] = 0
local failing = gpu.bench(function() gpu.check(spoiled, want) end, {clock = "wall"})
local reference = gpu.bench(function() gpu.reference.gemm(a, b) end, {clock = "wall"})

print(gpu.info().name)
print(("gpu.check of %dx%d: %s"):format(args.n, args.n, format.time(check.median)))
print(("  against a plain tensor: %s"):format(format.time(plain.median)))
print(("  with a wrong row to explain: %s"):format(format.time(failing.median)))
print(("gpu.reference.gemm: %s"):format(format.time(reference.median)))

local start = gpu.clock()
local ok, report = gpu.conformance("gemm", function(x, y, out)
  gpu.gemm(x, y, {out = out, impl = "naive"})
end)
local seconds = gpu.clock() - start
print(("gpu.conformance of a gemm: %s for %d cases"):format(format.time(seconds), report.passed))
assert(ok, report)
assert(check.median < CHECK_TARGET, "gpu.check misses its target")
assert(seconds < CONFORMANCE_TARGET, "gpu.conformance misses its target")
