--- Does the judge raise false alarms? Runs each right kernel of tests/gallery on many seeds, and shows the
--- largest share of its bound that an error used. Each seed tries the timed size, and by turns one in
--- `--stride` of conformance's sizes. The kernels of one problem share each set of answers.
local service = require "gpu.judge.service"
local sizes = require "gpu.problem.sizes"
local system = require "gpu.system"
local tables = require "gpu.tables"

local folder = system.parent(assert(system.real_path(debug.getinfo(1, "S").source:sub(2))))
require("gpu.script").require_from(system.parent(system.parent(folder)) .. "/tests")

local args = gpu.args {problems = require "gallery", seeds = 20, stride = 5}
assert(gpu.device() ~= "cpu", "this benchmark needs a GPU")

---@class bench.Tally
---@field alarms string[]
---@field warnings table<string, {text: string, count: integer}> by their text with the numbers left out
---@field share number

---@param tally bench.Tally
---@param reply gpu.judge.Reply
---@param where string
local function note(tally, reply, where)
  tally.share = math.max(tally.share, reply.share or 0)
  if reply.kind or reply.refusal then
    table.insert(tally.alarms, ("%s: %s: %s"):format(where, reply.kind, reply.message or reply.refusal))
  end
  for _, text in ipairs(reply.warnings or {}) do
    local key = text:gsub("%d[%d.e+-]*", "")
    tally.warnings[key] = tally.warnings[key] or {text = where .. ": " .. text, count = 0}
    tally.warnings[key].count = tally.warnings[key].count + 1
  end
end

---@return table<string, bench.Tally> by candidate
local function try_seeds(problem, candidates)
  local tallies, list = {}, sizes.list(problem, true)
  for name in pairs(candidates) do
    tallies[name] = {alarms = {}, warnings = {}, share = 0}
  end
  for seed = 1, args.seeds do
    local judge = service {caller = "bench", problem = problem, functions = candidates, seed = seed,
      timeout = 30}
    local chosen = {tables.merge(problem.problems[1], {dtype = problem.dtype})}
    for i = seed % args.stride + 1, #list, args.stride do
      chosen[#chosen + 1] = list[i]
    end
    for _, p in ipairs(chosen) do
      for name, tally in pairs(tallies) do
        local reply = judge.try {name = name, p = p, harsh = sizes.are_roomy(problem, p)}
        note(tally, reply, ("seed %d, %s"):format(seed, sizes.text(problem, p)))
      end
    end
  end
  return tallies
end

local SHOWN_ALARMS, LINE = 3, "%-34s %12s %14s"

---@param tally bench.Tally
local function show(name, tally)
  print(LINE:format(name, #tally.alarms, ("%.3f"):format(tally.share)))
  for i = 1, math.min(#tally.alarms, SHOWN_ALARMS) do
    print("    " .. tally.alarms[i]:gsub("\n", "\n    "))
  end
  for _, key in ipairs(tables.sorted_keys(tally.warnings)) do
    print(("    warning, %d times: %s"):format(tally.warnings[key].count, tally.warnings[key].text))
  end
  io.flush()
end

print(gpu.info().name)
print(LINE:format("kernel", "false alarms", "largest share"))
local kernels, alarms = 0, 0
for _, name in ipairs(args.problems) do
  local gallery = require("gallery." .. name)
  local variants, candidates = {}, {}
  for _, entry in ipairs(gallery.right) do
    local problem = entry.problem or gallery.problem
    variants[#variants + 1] = not candidates[problem] and problem or nil
    candidates[problem] = tables.merge(candidates[problem] or {}, {[entry.name] = entry.make()})
  end
  for _, problem in ipairs(variants) do
    local tallies = try_seeds(problem, candidates[problem])
    for _, kernel in ipairs(tables.sorted_keys(tallies)) do
      show(name .. " " .. kernel, tallies[kernel])
      kernels, alarms = kernels + 1, alarms + #tallies[kernel].alarms
    end
  end
end
print(("%d false alarms from %d kernels on %d seeds"):format(alarms, kernels, args.seeds))
os.exit(alarms == 0)
