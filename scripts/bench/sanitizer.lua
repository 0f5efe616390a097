-- The emulator beside compute-sanitizer, on the planted faults of tests/emulator/faults.cu. It prints a
-- table: what each fault does on the GPU, which of the sanitizer's tools report it, and the emulator's kind.
local drain = require "gpu.drain"
local process = require "gpu.process"
local status = require "gpu.status"
local system = require "gpu.system"
local toolkit = require "gpu.kernel.toolkit"

local args = gpu.args({only = "", jobs = 8},
  {help = {only = "just run this fault on the GPU", jobs = "processes at once"}})

require("gpu.script").require_from(system.parent(arg[0]) .. "/../../tests")
local faults = require "emulator.faults"

local TOOLS, RUNS = {"memcheck", "racecheck", "initcheck", "synccheck"}, 20

for _, fault in ipairs(faults) do
  if fault.name == args.only then
    local plain, same = not os.getenv("SANITIZED"), 0
    local right = plain and fault.run(false, gpu.device())
    for _ = 1, plain and RUNS or 1 do
      local got = fault.run(true, gpu.device())
      gpu.sync()
      same = same + (right and got:eq(right):all():item() and 1 or 0)
    end
    return print(same == RUNS and "result: unchanged" or "result: wrong")
  end
end

local sanitizer = assert(toolkit.file("bin/compute-sanitizer"), "compute-sanitizer was not found")
local jobs, outputs, emulated = {}, {}, {}
for _, fault in ipairs(faults) do
  local ran, message = pcall(fault.run, true, "cpu")
  emulated[fault], outputs[fault] = ran and "missed" or status.of_error(message), {}
  local own = {system.executable(), "--device", gpu.device(), arg[0], "--only", fault.name}
  for _, tool in ipairs(fault.hangs and {} or {"none", table.unpack(TOOLS)}) do
    local command = tool == "none" and own
      or {sanitizer, "--tool", tool, "--report-api-errors", "no", table.unpack(own)}
    table.insert(jobs, {fault = fault, tool = tool, command = command})
  end
end

for first = 1, #jobs, args.jobs do
  local batch = table.move(jobs, first, math.min(first + args.jobs - 1, #jobs), 1, {})
  for _, job in ipairs(batch) do
    job.child = assert(process.spawn(job.command,
      {stdout = "pipe", stderr = "stdout", env = {SANITIZED = job.tool ~= "none" and "1"}}))
  end
  for _, job in ipairs(batch) do
    local child <close> = job.child
    outputs[job.fault][job.tool] = drain(child)
  end
end

--- The words with which each tool reports on a kernel.
local REPORTS = {memcheck = {"Invalid __", "Malloc/Free"}, racecheck = {"Race reported", "hazard detected"},
  initcheck = {"Uninitialized __"}, synccheck = {"Barrier error"}}

local function reporters(fault)
  local found = {}
  for _, tool in ipairs(TOOLS) do
    local text, reported = outputs[fault][tool], false
    assert(text:find("SUMMARY"), text)
    for _, words in ipairs(REPORTS[tool]) do
      reported = reported or text:find(words, 1, true) ~= nil
    end
    found[#found + 1] = reported and tool or nil
  end
  return #found > 0 and table.concat(found, ", ") or "nothing"
end

print(("| fault | result on an %s | compute-sanitizer | emulator |\n| --- | --- | --- | --- |")
  :format(gpu.info().name))
for _, fault in ipairs(faults) do
  local result = fault.hangs and "not run, as it may hang" or outputs[fault].none:match("result: (%a+)")
    or "crash"
  local tools = fault.hangs and "not run" or reporters(fault)
  print(("| %s | %s | %s | %s |"):format(fault.name:gsub("_", " "), result, tools, emulated[fault]))
end
