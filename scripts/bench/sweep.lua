-- How long does a 216-point sweep take, from the start of its process to the end: with nothing cached, with
-- the kernels cached, and with a full journal?
local format = require "gpu.format"
local journal = require "gpu.sweep.journal"
local new_scratch = require "gpu.scratch"
local process = require "gpu.process"
local system = require "gpu.system"

gpu.args {}
assert(gpu.device() ~= "cpu", "this benchmark needs a GPU")

local POINTS = 216
local RUNS = {
  {name = "cold compile cache", journal = "cold.jsonl", target = 14},
  {name = "warm compile cache", journal = "warm.jsonl", target = 6},
  {name = "full journal", journal = "warm.jsonl", target = 1},
}

local scratch <close> = assert(new_scratch())

local lines = {}
for i, run in ipairs(RUNS) do
  local path = scratch.path .. "/" .. run.journal
  local command = {system.executable(), system.parent(arg[0]) .. "/sweep/tiled.lua", "--journal", path}
  local start = gpu.clock()
  local child <close> = assert(process.spawn(command,
    {env = {XDG_CACHE_HOME = scratch.path}, stdout = i == #RUNS and "inherit" or "null"}))
  assert(child:wait() == 0, "the sweep failed")
  local seconds, passed = gpu.clock() - start, 0
  for _, row in ipairs(journal.read(path)[1].rows) do
    passed = passed + (row.status == "ok" and row.checked and 1 or 0)
  end
  lines[i] = {run.name, ("%d of %d"):format(passed, POINTS), format.time(seconds), format.time(run.target),
    seconds <= run.target and "met" or "missed"}
end

print(("\n%s, %s"):format(gpu.info().name, format.count(system.cores(), "core")))
print(format.table({{title = "run"}, {title = "checked and ok"}, {title = "time", align = "right"},
  {title = "target", align = "right"}, {title = ""}}, lines))
