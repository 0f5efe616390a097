--- The planted faults of faults.cu, as a list. Each has `name`, `kind`, `lines`, `hangs` and `run(faulty,
--- device)`, which launches a new kernel and returns its output.
local system = require "gpu.system"

local PATH = system.parent(assert(system.real_path(debug.getinfo(1, "S").source:sub(2)))) .. "/faults.cu"
local N = 1000

local function runner(name, launch)
  return function(faulty, device)
    local arch = gpu.info(device).arch
    local kernel = gpu.kernel {file = PATH, name = ("%s<%s>"):format(name, faulty), arch = arch,
      limits = {heap = 8 << 20}}
    local x = gpu.randn({N}, {device = "cpu", generator = gpu.generator(1)}):to(device)
    local y = gpu.ones({N}, {device = "cpu"}):to(device)
    kernel:launch(launch, x, y, N)
    return y
  end
end

local faults, number, heading = {}, 0, nil
for line in io.lines(PATH) do
  number = number + 1
  local name = line:match("^KERNEL%((.*)%)")
  if name then
    local kind, grid, block = heading:match("^// ([%a ]+), (%d+) x (%d+)")
    local launch = {grid = tonumber(grid), block = tonumber(block),
      shared = tonumber(heading:match("(%d+) bytes") or 0)}
    table.insert(faults, {name = name, kind = kind, lines = {}, hangs = heading:find("hangs") ~= nil,
      run = runner(name, launch)})
  elseif line:find("// here$") then
    table.insert(faults[#faults].lines, number)
  end
  heading = line
end
return faults
