-- What a checked launch costs the host, against a loop in C that gives cuLaunchKernel the same arguments.
local native = require "gpu.native"

local args = gpu.args {launches = 500}

local TARGET = 1.15 -- times the bare launch, with the table of options made once

local k = gpu.kernel {source = [[
__global__ void count(const float *a, const float *b, float *c, int m, int n, float alpha) {
    if (threadIdx.x + threadIdx.y + blockIdx.x + blockIdx.y == 0) atomicAdd(c, alpha * a[m] * b[n]);
}]]}
local a, b, c = gpu.ones {4}, gpu.ones {4}, gpu.zeros {1}
local launch = {grid = {2, 2}, block = {16, 16}}

local entrants = {
  bare = function() native.launch_bare(args.launches, k, launch, a, b, c, 2, 3, 1.0) end,
  checked = function()
    for _ = 1, args.launches do
      k:launch(launch, a, b, c, 2, 3, 1.0)
    end
  end,
  new_tables = function()
    for _ = 1, args.launches do
      k:launch({grid = {2, 2}, block = {16, 16}}, a, b, c, 2, 3, 1.0)
    end
  end,
}

local race = gpu.race(entrants, {name = "launch", baseline = "bare", clock = "wall", mode = "hot",
  repeats = 1, min_time = 0.3, max_time = 1, out = c, expect = args.launches})
print(race)
race:assert_ok()
for _, name in ipairs {"bare", "checked", "new_tables"} do
  print(("%-10s  %.2f us a launch, %.3f times bare")
    :format(name, 1e6 * race[name].median / args.launches, 1 / race[name].speedup))
end
assert(1 / race.checked.speedup <= TARGET, ("checking costs over %.2f times a bare launch"):format(TARGET))
