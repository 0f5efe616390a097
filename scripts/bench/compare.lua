-- How far `gpulua compare` can be trusted here. Each run of the benchmarks is a process of its own. Two plain
-- runs must raise no alarm, and a run in which one kernel has 5% more work must raise exactly that one.
-- A run passes over the benchmarks several times; what its first pass alone would have given is shown too.
local format = require "gpu.format"
local new_scratch = require "gpu.scratch"
local process = require "gpu.process"
local system = require "gpu.system"

local args = gpu.args({tries = 10, passes = 5, keep = "", save = "", slow = ""}, {
  help = {
    keep = "keep the runs' results in this folder",
    save = "be one run, and save it in this folder",
    slow = "the kernel of that run that gets more work",
  },
})

local PLANTED = {"gemm", "sum", "randn", "add"}

--- Each takes its amount of work in twentieths, and returns the function to time.
local KERNELS = {}

function KERNELS.gemm(work)
  local a, b, c = gpu.randn {2048, 128 * work}, gpu.randn {128 * work, 2048}, gpu.empty {2048, 2048}
  return function() gpu.gemm(a, b, {out = c, impl = "double_buffer"}) end
end

function KERNELS.sum(work)
  local x = gpu.randn {work << 23}
  return function() x:sum():free() end
end

function KERNELS.randn(work)
  local x = gpu.empty {work << 23}
  return function() x:normal() end
end

function KERNELS.add(work)
  local x = gpu.randn {work << 22}
  return function() (x + 1):free() end
end

--- Short kernels, which vary the most between processes. None is planted: their time is not in
--- proportion to their work.
local function short_kernels()
  return gpu.sweep {
    name = "short",
    problems = {n = {128, 512}},
    params = {impl = {"block_tile", "double_buffer"}},
    setup = function(p)
      return {a = gpu.randn {p.n, p.n}, b = gpu.randn {p.n, p.n}, c = gpu.empty {p.n, p.n}}
    end,
    run = function(d, p) gpu.gemm(d.a, d.b, {out = d.c, impl = p.impl}) end,
    timing = {max_samples = 12},
    isolate = false,
  }
end

local function be_one_run()
  assert(system.make_directory(args.save))
  for pass = 1, args.passes do
    local results = {short_kernels()}
    for _, name in ipairs(PLANTED) do
      results[name] = gpu.bench(KERNELS[name](name == args.slow and 21 or 20), {max_samples = 12})
    end
    gpu.report(results, ("%s/%d.json"):format(args.save, pass))
  end
end

local function gpulua(...)
  local child <close> = assert(process.spawn({system.executable(), ...}, {stdout = "null"}))
  return child:wait()
end

local function run(folder, name, slow)
  local path = folder .. "/" .. name
  local code = gpulua("--device=cuda", arg[0], "--save", path, "--slow=" .. slow, "--passes=" .. args.passes)
  assert(code == 0, "a run failed")
  return path
end

--- The command's exit code, the rows that it blames, and the largest change of any row.
local function compare(old, new)
  local _, comparison = gpu.compare(old, new)
  local blamed, largest = {}, comparison.changes[1]
  for _, change in ipairs(comparison.changes) do
    blamed[#blamed + 1] = change.outcome == "slower" and change.name or nil
    largest = math.abs(change.change) > math.abs(largest.change) and change or largest
  end
  local where = ("%+.1f%% %s %s"):format(100 * largest.change, largest.name, largest.label)
  return gpulua("compare", old, new), table.concat(blamed, " "), where
end

--- Compares an old run with a plain one and a slowed one, and counts the outcomes in `score`.
local function try(score, old, same, slow, planted)
  local same_code, _, same_change = compare(old, same)
  local slow_code, blamed, slow_change = compare(old, slow)
  score.alarms = score.alarms + (same_code ~= 0 and 1 or 0)
  score.caught = score.caught + (slow_code == 1 and blamed == planted and 1 or 0)
  return {same_code, same_change, planted, slow_code, blamed, slow_change}
end

local function try_all(folder)
  local rows, whole, first = {}, {alarms = 0, caught = 0}, {alarms = 0, caught = 0}
  local old = run(folder, "plain_0", "")
  for i = 1, args.tries do
    local planted = PLANTED[(i - 1) % #PLANTED + 1]
    local same, slow = run(folder, "plain_" .. i, ""), run(folder, "slow_" .. i, planted)
    try(first, old .. "/1.json", same .. "/1.json", slow .. "/1.json", planted)
    rows[i], old = try(whole, old, same, slow, planted), same
  end
  local titles = {"plain: exit", "largest change", "planted", "exit", "blamed", "largest change"}
  print(format.table(format.columns(titles, {}), rows))
  local line = "%s: %d false alarms and %d slowdowns caught in %d tries"
  print(line:format("the first pass alone", first.alarms, first.caught, args.tries))
  print(line:format("all passes", whole.alarms, whole.caught, args.tries))
  return whole.alarms == 0 and whole.caught == args.tries
end

if args.save ~= "" then
  return be_one_run()
end
local scratch <close> = assert(new_scratch())
os.exit(try_all(args.keep ~= "" and args.keep or scratch.path), true)
