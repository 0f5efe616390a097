-- A kernel timed again and again finds its data in the cache, if it fits. Real data is seldom there.
local cache_bytes = gpu.info().l2_bytes
local args = gpu.args {fractions = gpu.device() == "cpu" and {0.01, 0.1} or {0.1, 0.25, 0.5, 1, 4}}

print(("%s, with %.0f MiB of cache"):format(gpu.info().name, cache_bytes / 2 ^ 20))
print("    MiB  cold GB/s  hot GB/s")
for _, fraction in ipairs(args.fractions) do
  local count = math.floor(fraction * cache_bytes / 8)
  local x <close>, y = gpu.rand {count}, gpu.empty {count}
  local function rate(mode)
    return gpu.bench(function() y:copy(x) end, {mode = mode, bytes = 8 * count, max_time = 0.05}).gbps
  end
  print(("%7.1f  %9.0f  %8.0f"):format(8 * count / 2 ^ 20, rate("cold"), rate("hot")))
end
