-- The time and memory that a sweep's bookkeeping takes as its points grow: measuring them in a worker,
-- resuming from the full journal, and making a page of that. It needs no GPU.
local growth = require "support.growth"
local new_scratch = require "gpu.scratch"

local args = gpu.args {points = {10000, 100000}}

local SWEEP = [[
  local function up_to(last) return gpu.arange(1, last, {dtype = "i32"}):totable() end
  local results = gpu.sweep {
    params = {a = up_to(100), b = up_to(POINTS // 100)},
    run = function(_, p) assert(p.a %% 20 ~= 0) end,
    mode = "hot",
    timing = {max_samples = 1},
    journal = JOURNAL,
  }
  assert(#results.rows == POINTS and (results.rows[POINTS].resumed or false) == %s)]]
local scratch <close> = assert(new_scratch())
growth("point", args.points, function(points)
  local globals = ("POINTS, JOURNAL = %d, %q\n"):format(points, ("%s/%d.jsonl"):format(scratch.path, points))
  return {
    {name = "sweep", code = globals .. SWEEP:format(false)},
    {name = "resume", code = globals .. SWEEP:format(true)},
    {name = "report", code = globals .. "gpu.report(JOURNAL, JOURNAL .. '.html')"},
  }
end)
