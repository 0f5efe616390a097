-- Races every gemv on one matrix: the ladder's steps, tuned and the vendor's library.
-- For figures that mean something, make the matrix larger than the caches: --n 16384.
local args = gpu.args {n = 512, seconds = 0.01}

local n = args.n
local a, x, y = gpu.randn {n, n}, gpu.randn {n}, gpu.empty {n}
local by_columns = a:t():contiguous():t() -- the same values, stored as the ladder's later steps need them

local entrants = {}
for _, name in ipairs(gpu.impls("gemv")) do
  local matrix, opts = name == "naive" and a or by_columns, {out = y, impl = name}
  entrants[name] = function() gpu.gemv(matrix, x, opts) end
end

local race = gpu.race(entrants, {
  name = "gemv", baseline = "reference", bytes = 4 * (n * n + 2 * n), max_time = args.seconds,
  out = y, expect = gpu.reference.gemv(a, x),
})
print(race)
race:assert_ok()
