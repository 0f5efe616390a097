-- The time and memory that `gpulua report` and `gpulua compare` take as the rows grow. It needs no GPU.
local format = require "gpu.format"
local journal = require "gpu.sweep.journal"
local json = require "gpu.json"
local process = require "gpu.process"
local report = require "gpu.report"
local system = require "gpu.system"
local tables = require "gpu.tables"

local args = gpu.args({rows = {10000, 100000}, keep = ""}, {help = {keep = "keep the files in this folder"}})

local MOST_GROWTH = 1.4 -- of the cost a row, from the fewest rows to the most
local TASKS = {
  {name = "journal to page", from = ".jsonl", to = ".html"},
  {name = "journal to JSON", from = ".jsonl", to = ".json"},
  {name = "JSON to CSV", from = ".json", to = ".csv"},
  {name = "compare", from = ".json"},
}
local SIZES = {512, 1024, 2048, 4096}

--- A made-up row of a gemm sweep. One in twenty fails, with a message of its own.
local function made_row(index)
  local n, rest = SIZES[index % #SIZES + 1], index // #SIZES
  local point = {n = n, bm = 16 * (rest % 10 + 1), bn = 16 * (rest // 10 % 10 + 1), unroll = rest // 100 + 1}
  local row = {name = "made up", point = point, checked = true, warnings = {}, status = "ok"}
  if math.random() < 0.05 then
    row.status, row.message = "wrong", ("c: %d of %d elements are wrong"):format(index + 1, n * n)
    return row
  end
  local tile = point.bm * point.bn
  row.tflops = 55 * n / (n + 400) * tile / (tile + 1500) * (0.7 + 0.3 * math.random())
  row.median, row.samples, row.noise = 2 * n ^ 3 / row.tflops / 1e12, 10, 0.01 * math.random()
  row.median_interval = {row.median * 0.995, row.median * 1.005}
  row.gbps, row.error, row.registers = 12 * n * n / row.median / 1e9, 1e-6 * math.random(), 32 + tile // 128
  return row
end

--- Writes the rows as a journal, in the form that docs/sweeps.md gives.
local function write_journal(count, path)
  local sweep = report.document {
    kind = "sweep", name = "made up", mode = "cold", clock = "device", baseline_name = "baseline",
    problems = {"n"}, params = {"bm", "bn", "unroll"}, rows = {},
  }
  local file <close> = assert(io.open(path, "wb"))
  local header = {format = journal.FORMAT, version = journal.VERSION, run = "1", stamps = {}, sweep = sweep}
  assert(file:write(json.encode(header), "\n"))
  for index = 0, count - 1 do
    assert(file:write(json.encode(tables.merge(made_row(index), {run = "1", key = "k" .. index})), "\n"))
  end
end

-- Runs a command in a new process, which then tells the processor time and the most memory that it used.
local PROBE = [[
  assert(require("gpu.cli.commands").load(%q)({%s}) == 0)
  local kib = io.open("/proc/self/status"):read("a"):match("VmHWM:%%s*(%%d+)")
  io.stderr:write(os.clock(), " ", kib)]]

local function cost(command, ...)
  local code = PROBE:format(command, ("%q, "):rep(select("#", ...)):format(...))
  local child <close> = assert(process.spawn({system.executable(), "--device", "cpu", "-e", code},
    {stdout = "null", stderr = "pipe"}))
  local exit_code, said = child:wait(), assert(child:read("stderr"))
  assert(exit_code == 0, said)
  local seconds, kib = said:match("(%S+) (%d+)$")
  return {seconds = tonumber(seconds), bytes = 1024 * tonumber(kib)}
end

local folder = args.keep ~= "" and args.keep or assert(system.temp_directory())
assert(system.make_directory(folder))
local lines, first, worst = {}, {}, 0
math.randomseed(1)
for _, count in ipairs(args.rows) do
  local stem = ("%s/%d"):format(folder, count)
  write_journal(count, stem .. ".jsonl")
  for _, task in ipairs(TASKS) do
    local input = stem .. task.from
    local used = task.to and cost("report", input, "-o", stem .. task.to) or cost("compare", input, input)
    first[task] = first[task] or used
    local time, memory = used.seconds / first[task].seconds, used.bytes / first[task].bytes
    worst = math.max(worst, math.max(time, memory) * args.rows[1] / count)
    lines[#lines + 1] = {
      count, task.name, format.time(used.seconds), ("%.1fx"):format(time),
      format.bytes(used.bytes), ("%.1fx"):format(memory),
    }
  end
end
if args.keep == "" then
  assert(system.remove_tree(folder))
end
local columns = {}
for i, title in ipairs {"rows", "task", "time", "", "memory", ""} do
  columns[i] = {title = title, align = "right"}
end
print(format.table(columns, lines))
assert(worst <= MOST_GROWTH, ("the cost of a row grew %.1f times"):format(worst))
