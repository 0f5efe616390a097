--- Check and time files that solve a problem.
local args = require "gpu.args"
local exit = require "gpu.cli.exit"
local judge_files = require "gpu.solutions"
local native = require "gpu.native"
local options = require "gpu.options"
local report = require "gpu.solutions.report"
local system = require "gpu.system"

local ABOUT = [[
gpulua judge PROBLEM FILE... checks the `solve` of each file, and times those that are right.
PROBLEM is a name from `gpulua problems`, or a .lua file that returns a problem.
A FILE is CUDA C++ (.cu) or Python (.py).
Exits with 0 if every file is right, and with 1 if not.]]

local DEFAULTS = {dtype = "", entry = "solve", json = false, kernels = false, link = {}, at = {},
  include = {}, options = {}, profile = false, timeout = 30.0, emulate = true}

local HELP = {
  at = "the sizes to time, as in rows=64,cols=1000; the problem's own unless given",
  dtype = "such as bf16; the problem's own unless given",
  emulate = "on a GPU, also check small cases on the emulator",
  entry = "the function to call, as in ns::scan<8>",
  include = "folders of headers for the .cu files",
  json = "print JSON, and nothing else",
  kernels = "on a GPU, also list the kernels that each file runs, with their times",
  link = "libraries for the .cu files, such as cublas",
  options = "for nvcc, as in --options=--use_fast_math,-std=c++20",
  profile = "also say why each right file takes the time that it does",
  timeout = "seconds for one call",
}

local function misused(message, ...)
  return exit.complain("judge", message:format(...), exit.USAGE)
end

--- The sizes of --at, or nil and the item that is none.
local function read_sizes(items)
  local at = {}
  for _, item in ipairs(items) do
    local name, base, exponent = tostring(item):match("^([%w_]+)%s*=%s*(%d+)%^?(%d*)$")
    local size = name and math.tointeger(tonumber(base) ^ (tonumber(exponent) or 1))
    if not size then
      return nil, item
    end
    at[name] = size
  end
  return at
end

--- Signs that C++ uses CUDA: a launch, a kernel, a call of the runtime, or a header that may hold one.
local CUDA_SIGNS = {"<<<", "__global__", "%f[%w_]cuda%u", '#%s*include%s*"', "<cu%l*/", "<thrust/"}

local function may_use_cuda(path)
  local file <close> = path:lower():find("%.cu$") and io.open(path)
  local text = file and file:read("a") or ""
  for _, sign in ipairs(CUDA_SIGNS) do
    if text:find(sign) then
      return true
    end
  end
  return false
end

--- With no GPU, a file that uses CUDA could only fail on the CPU, which would be the default device.
local function choose_device(paths)
  if os.getenv("GPULUA_DEVICE") or native.default_arch() then
    return
  end
  for _, path in ipairs(paths) do
    if may_use_cuda(path) and native.open_library("nvrtc").path then
      io.stderr:write("gpulua: using the emulator, since there is no GPU\n")
      return assert(system.setenv("GPULUA_DEVICE", "emu"))
    end
  end
end

return function(arguments)
  local given = args(DEFAULTS, {arguments = arguments, program = "gpulua judge", positional = "PROBLEM FILE",
    about = ABOUT, help = HELP})
  local at, odd_item = read_sizes(given.at)
  if #given < 2 then
    return misused("expected a PROBLEM and then a FILE or more, as in: gpulua judge softmax softmax.cu")
  elseif not at then
    return misused("each item of --at must be like n=4096 or n=2^20, got %s", options.describe(odd_item))
  elseif not (given.timeout > 0 and given.timeout < math.huge) then
    return misused("--timeout must be above 0, got %s", given.timeout)
  end
  local paths, seen = {}, {}
  for i = 2, #given do
    paths[#paths + 1], seen[given[i]] = not seen[given[i]] and given[i] or nil, true
  end
  choose_device(paths)
  local job = {problem = given[1], dtype = given.dtype ~= "" and given.dtype or nil, entry = given.entry,
    build = {link = given.link, include = given.include, options = given.options},
    at = next(at) and at, timeout = given.timeout, kernels = given.kernels, emulate = given.emulate,
    profile = given.profile}
  local outcome, problem = judge_files(job, paths, given.json)
  if not outcome then
    return misused("%s", problem)
  end
  print((given.json and report.json or report.text)(outcome))
  return report.ok(outcome) and 0 or exit.FAILED
end
