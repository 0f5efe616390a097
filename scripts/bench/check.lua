--- How long checks take. Fails if one misses its target.
local format = require "gpu.format"

local args = gpu.args {n = 4096}

local CHECK_TARGET = 5e-3 -- seconds, on an H100 at n = 4096

local a, b = gpu.randn {args.n, args.n}, gpu.randn {args.n, args.n}
local c, want = gpu.gemm(a, b), gpu.reference.gemm(a, b)
local check = gpu.bench(function() gpu.assert_close(c, want) end, {clock = "wall"})
local reference = gpu.bench(function() gpu.reference.gemm(a, b) end, {clock = "wall"})

print(gpu.info().name)
print(("gpu.check of %dx%d: %s"):format(args.n, args.n, format.time(check.median)))
print(("gpu.reference.gemm: %s"):format(format.time(reference.median)))
assert(check.median < CHECK_TARGET, "gpu.check misses its target")
