-- The time and memory that a sweep's bookkeeping takes as its points grow: measuring them in a worker,
-- resuming from the full journal, and making a page of that. It needs no GPU.
local format = require "gpu.format"
local process = require "gpu.process"
local system = require "gpu.system"

local args = gpu.args {points = {10000, 100000}}

local MOST_GROWTH = 1.4 -- of the cost of a point, from the fewest points to the most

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
local TASKS = {
  {name = "sweep", code = SWEEP:format(false)},
  {name = "resume", code = SWEEP:format(true)},
  {name = "report", code = "gpu.report(JOURNAL, JOURNAL .. '.html')"},
}

--- Runs code in a new process, which then tells the processor time and the most memory that it used.
local function cost(code, points, journal)
  local child <close> = assert(process.spawn({system.executable(), "--device=cpu",
    "-e", ("POINTS, JOURNAL = %d, %q"):format(points, journal), "-e", code,
    "-e", "print(os.clock(), io.open('/proc/self/status'):read('a'):match('VmHWM:%s*(%d+)'))",
  }, {stdout = "pipe"}))
  assert(child:wait() == 0)
  local seconds, kib = assert(child:read("stdout")):match("(%S+)%s+(%d+)")
  return {seconds = tonumber(seconds), bytes = 1024 * tonumber(kib)}
end

local folder = assert(system.temp_directory())
local _ <close> = setmetatable({}, {__close = function() system.remove_tree(folder) end})

local lines, first, worst = {}, {}, 0
for _, points in ipairs(args.points) do
  for _, task in ipairs(TASKS) do
    local used = cost(task.code, points, ("%s/%d.jsonl"):format(folder, points))
    first[task] = first[task] or used
    local time, memory = used.seconds / first[task].seconds, used.bytes / first[task].bytes
    worst = math.max(worst, math.max(time, memory) * args.points[1] / points)
    lines[#lines + 1] = {points, task.name, format.time(used.seconds), ("%.1fx"):format(time),
      format.bytes(used.bytes), ("%.1fx"):format(memory)}
  end
end
local columns = {}
for i, title in ipairs {"points", "task", "time", "", "memory", ""} do
  columns[i] = {title = title, align = "right"}
end
print(format.table(columns, lines))
assert(worst <= MOST_GROWTH, ("the cost of a point grew %.1f times"):format(worst))
