-- Elementwise ops, copies and sums on large tensors, against PyTorch's if python3 has it.
local format = require "gpu.format"

local args = gpu.args {rows = 8192, columns = 16384, dtype = "f32", python = "python3"}

local shape, opts = {args.rows, args.columns}, {dtype = args.dtype}
local x, y, row = gpu.rand(shape, opts), gpu.rand(shape, opts), gpu.rand({args.columns}, opts)
local turned = y:view {args.columns, args.rows}
local bytes = x:numel() * gpu.dtype_info(args.dtype).size

-- Each has its spelling in PyTorch, and the number of times that it moves a tensor.
local CASES = {
  {"x + y", 3, function() return x + y end},
  {"x * 2", 2, function() return x * 2 end},
  {"x + row", 2, function() return x + row end},
  {"x.exp()", 2, function() return x:exp() end},
  {"y.fill_(1)", 1, function() y:fill(1) end},
  {"y.copy_(x)", 2, function() y:copy(x) end},
  {"turned.copy_(x.t())", 2, function() turned:copy(x:t()) end},
  {"x.sum()", 1, function() return x:sum() end},
  {"x.sum(0)", 1, function() return x:sum(1) end},
  {"x.sum(1)", 1, function() return x:sum(2) end},
}

-- A sleeping kernel does the gate's job, and a sum over 256 MiB the flush's.
local PYTHON = [[
import statistics, sys, torch
rows, columns, dtype = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3].replace("f", "float")
x, y, row = (torch.rand(shape, device="cuda", dtype=getattr(torch, dtype))
             for shape in ((rows, columns), (rows, columns), (columns,)))
turned, filler = y.view(columns, rows), torch.zeros(1 << 26, device="cuda")
def sample(code):
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    filler.sum(), torch.cuda._sleep(400000), start.record(), eval(code), stop.record(), stop.synchronize()
    return start.elapsed_time(stop) / 1000
for case in sys.argv[4:]:
    print(statistics.median([sample(case) for _ in range(33)][2:]))
]]

---@return number[] seconds empty without PyTorch
local function time_pytorch()
  local command = {args.python, "-c", PYTHON, tostring(args.rows), tostring(args.columns), args.dtype}
  for _, case in ipairs(CASES) do
    command[#command + 1] = case[1]
  end
  local child <close> = assert(require("gpu.process").spawn(command, {stdout = "pipe"}))
  local times = {}
  if child:wait() == 0 then
    for line in (child:read("stdout") or ""):gmatch("%S+") do
      times[#times + 1] = tonumber(line)
    end
  end
  return times
end

local theirs, rows = time_pytorch(), {}
for i, case in ipairs(CASES) do
  local name, passes, run = table.unpack(case)
  local ours = gpu.bench(run --[[@as function]], {bytes = passes * bytes})
  rows[i] = {
    name,
    format.number(ours.gbps),
    theirs[i] and format.number(passes * bytes / theirs[i] / 1e9) or "",
    theirs[i] and ("%.2f"):format(theirs[i] / ours.median) or "",
  }
end

local title = ("%s, %s"):format(gpu.info().name, args.dtype)
print(format.table(format.columns({title}, {"GB/s", "PyTorch", "speedup"}), rows))
