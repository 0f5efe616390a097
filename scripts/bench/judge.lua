--- Does the judge raise false alarms? Runs each right kernel of tests/gallery on many seeds, and shows the
--- largest share of its bound that an error used. Fails if any kernel is ever called wrong.
local system = require "gpu.system"
local tables = require "gpu.tables"

local folder = system.parent(assert(system.real_path(debug.getinfo(1, "S").source:sub(2))))
require("gpu.script").require_from(system.parent(system.parent(folder)) .. "/tests")

local args = gpu.args {problems = require "gallery", seeds = 20}
assert(gpu.device() ~= "cpu", "this benchmark needs a GPU")

---@class bench.Tally
---@field alarms string[]
---@field warnings table<string, {text: string, count: integer}> by their text with the numbers left out
---@field share number

---@param tally bench.Tally
---@param result table a report of conformance, or a row of a race
local function note(tally, result)
  tally.share = math.max(tally.share, result.share or 0)
  for _, text in ipairs(result.warnings or {}) do
    local key = text:gsub("%d[%d.e+-]*", "")
    tally.warnings[key] = tally.warnings[key] or {text = text, count = 0}
    tally.warnings[key].count = tally.warnings[key].count + 1
  end
end

---@return bench.Tally
local function try_seeds(problem, candidate)
  local tally = {alarms = {}, warnings = {}, share = 0}
  for seed = 1, args.seeds do
    local ok, report = gpu.conformance(problem, candidate, {seed = seed, isolate = false})
    note(tally, report)
    if not ok then
      table.insert(tally.alarms, ("seed %d, conformance: %s"):format(seed, report))
    end
    local race = gpu.race({right = candidate}, {problem = problem, seed = seed, isolate = false,
      max_time = 0.01})
    note(tally, race.right)
    if race.right.status ~= "ok" then
      table.insert(tally.alarms, ("seed %d, race: %s"):format(seed, race.right.message))
    end
  end
  return tally
end

local SHOWN_ALARMS, LINE = 3, "%-34s %12s %14s %8s"

---@param tally bench.Tally
local function show(name, tally, seconds)
  print(LINE:format(name, #tally.alarms, ("%.3f"):format(tally.share), ("%.1f"):format(seconds)))
  for i = 1, math.min(#tally.alarms, SHOWN_ALARMS) do
    print("    " .. tally.alarms[i]:gsub("\n", "\n    "))
  end
  for _, key in ipairs(tables.sorted_keys(tally.warnings)) do
    print(("    warning, %d times: %s"):format(tally.warnings[key].count, tally.warnings[key].text))
  end
  io.flush()
end

print(gpu.info().name)
print(LINE:format("kernel", "false alarms", "largest share", "seconds"))
local kernels, alarms = 0, 0
for _, name in ipairs(args.problems) do
  local gallery = require("gallery." .. name)
  for _, entry in ipairs(gallery.right) do
    local start = gpu.clock()
    local tally = try_seeds(entry.problem or gallery.problem, entry.make())
    show(name .. " " .. entry.name, tally, gpu.clock() - start)
    kernels, alarms = kernels + 1, alarms + #tally.alarms
  end
end
print(("%d false alarms from %d kernels on %d seeds"):format(alarms, kernels, args.seeds))
os.exit(alarms == 0)
