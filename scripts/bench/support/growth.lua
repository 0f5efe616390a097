--- Measures whether the time and the memory of some tasks stay in proportion to the size of their input.
local format = require "gpu.format"
local process = require "gpu.process"
local system = require "gpu.system"

local MOST_GROWTH = 1.4 -- of the cost of an item, from the fewest items to the most
local TELL_COST = [[
  local kib = io.open("/proc/self/status"):read("a"):match("VmHWM:%s*(%d+)")
  io.stderr:write(os.clock(), " ", kib)]]

--- The processor time and the most memory that some code takes, in a process of its own.
local function cost(code)
  local command = {system.executable(), "--device=cpu", "-e", code, "-e", TELL_COST}
  local child <close> = assert(process.spawn(command, {stdout = "null", stderr = "pipe"}))
  local exit_code, said = child:wait(), assert(child:read("stderr"))
  assert(exit_code == 0, said)
  local seconds, kib = said:match("(%S+) (%d+)$")
  return {seconds = tonumber(seconds), bytes = 1024 * tonumber(kib)}
end

--- Prints what each task costs at each size, and fails if an item has grown dearer.
---@param item string what a size counts, such as "row"
---@param sizes integer[] the smallest first
---@param tasks_at fun(size: integer): {name: string, code: string}[] in the order in which they run
return function(item, sizes, tasks_at)
  local lines, first, worst = {}, {}, 0
  for _, size in ipairs(sizes) do
    for i, task in ipairs(tasks_at(size)) do
      local used = cost(task.code)
      first[i] = first[i] or used
      local time, memory = used.seconds / first[i].seconds, used.bytes / first[i].bytes
      worst = math.max(worst, math.max(time, memory) * sizes[1] / size)
      lines[#lines + 1] = {size, task.name, format.time(used.seconds), ("%.1fx"):format(time),
        format.bytes(used.bytes), ("%.1fx"):format(memory)}
    end
  end
  print(format.table(format.columns({}, {item .. "s", "task", "time", "", "memory", ""}), lines))
  assert(worst <= MOST_GROWTH, ("the cost of a %s grew %.1f times"):format(item, worst))
end
