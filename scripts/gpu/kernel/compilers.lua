--- The ways from text to machine code: NVRTC in this process, or the toolkit's nvcc. Both use the disk cache.
local binary = require "gpu.binary"
local native = require "gpu.native"
local options = require "gpu.options"
local process = require "gpu.process"
local script = require "gpu.cli.script"
local source = require "gpu.kernel.source"
local system = require "gpu.system"

---@class gpu.kernel.Job
---@field spec gpu.KernelOptions
---@field name string the kernel's
---@field path string as messages spell the source
---@field text string all that the compiler is given
---@field headers {name: string, path: string, text: string}[] the user's, which it reads from the disk
---@field version string changes whenever they do

local compilers = {}

local function toolkit_file(path)
  for _, root in ipairs({os.getenv("CUDA_HOME") or native.cuda_root, native.cuda_root, "/usr/local/cuda"}) do
    if system.kind(root .. "/" .. path) then
      return root .. "/" .. path
    end
  end
end

local function flags_of(spec)
  local flags = {}
  for _, folder in ipairs(spec.include) do
    flags[#flags + 1] = "-I" .. folder
  end
  flags[#flags + 1] = spec.max_registers and "--maxrregcount=" .. spec.max_registers
  return table.move(spec.options, 1, #spec.options, #flags + 1, flags)
end

--- NVRTC has no C or C++ library. Each of these headers is made of some of ours and of the toolkit's.
local STAND_INS = {
  ["assert.h cassert stdbool.h cstdbool cuda_runtime_api.h device_launch_parameters.h"] = {},
  ["stddef.h stdio.h cstdio stdlib.h cstdlib string.h cstring memory.h time.h"] = {"kernels/user/stddef.h"},
  ["cuda.h cudaTypedefs.h"] = {"cuda/std/cstdint", "kernels/user/stddef.h", "kernels/user/cuda.h"},
  ["math.h cmath"] = {"kernels/user/math.h"},
  ["stdint.h inttypes.h"] = {"cuda/std/cstdint"},
  ["limits.h climits"] = {"cuda/std/climits"},
  ["float.h cfloat"] = {"kernels/user/float.h"},
  ["cstddef"] = {"cuda/std/cstddef", "kernels/user/stddef.h", "kernels/user/std.h"},
  ["array cstdint limits tuple type_traits utility"] = {"cuda/std/%s", "kernels/user/std.h"},
}

local function stand_ins(job)
  local own, headers = {}, {}
  for _, header in ipairs(job.headers) do
    own[header.name] = true
  end
  for _, name in ipairs({"cuda.h", "float.h", "math.h", "std.h", "stddef.h"}) do
    headers[#headers + 1] = {path = "kernels/user/" .. name, text = binary.read("kernels/user/" .. name)}
  end
  for _, names in ipairs(options.sorted_keys(STAND_INS)) do
    for name in names:gmatch("%S+") do
      local text = table.concat(STAND_INS[names], " "):format(name):gsub("(%S+) ?", "#include <%1>\n")
      headers[#headers + 1] = not own[name] and {path = name, text = text} or nil
    end
  end
  return headers
end

--- Compiles C++ with NVRTC, in one pass.
---@param job gpu.kernel.Job
---@return gpu.kernel.Binary? binary
---@return string? log of a failure
function compilers.nvrtc(job)
  local flags, include = flags_of(job.spec), toolkit_file("include/cuda_fp16.h")
  if include then
    flags[#flags + 1] = "-I" .. script.folder(include)
    flags[#flags + 1] = "-I" .. script.folder(include) .. "/cccl"
  end
  local compiled, problem = native.compile({path = job.path, text = job.text, name = job.name,
    arch = job.spec.arch, options = flags, headers = stand_ins(job), version = job.version})
  if compiled then
    return compiled
  end
  return nil, problem:match("^compile error: [^\n]*\n(.*)") or options.fail("kernel: %s", problem)
end

--- Runs nvcc, and returns whether it succeeded and what it printed.
local function nvcc(arguments, folder)
  local command = {toolkit_file("bin/nvcc") or "nvcc", table.unpack(arguments)}
  local child <close>, problem = process.spawn(command,
    {stdout = "pipe", stderr = "stdout", env = {TMPDIR = folder, LC_ALL = "C"}})
  if not child then
    options.fail("kernel: nvcc is not available (set CUDA_HOME to the toolkit's folder): %s", problem)
  end
  ---@cast child -nil
  local output = {}
  repeat
    process.poll({child})
    local code = child:wait(0)
    output[#output + 1] = child:read("stdout")
  until code
  return child:wait() == 0, table.concat(output)
end

local function temp_folder()
  local path, problem = system.temp_directory()
  return setmetatable({path = path or options.fail("kernel: %s", problem)}, {
    __close = function()
      system.remove_tree(assert(path))
    end,
  })
end

--- Has nvcc make one kind of file from another, and returns its content, or nil, and the log.
local function convert(job, text, from, to, flags)
  local folder <close> = temp_folder()
  local input, output = folder.path .. "/gpulua_input." .. from, folder.path .. "/output." .. to
  assert(system.write_file(input, text))
  local arguments = {"--" .. to, "-arch=" .. job.spec.arch, "-o", output, input, table.unpack(flags)}
  local done, log = nvcc(arguments, folder.path)
  log = log:gsub(input:gsub("%p", "%%%0"), {[input] = text == job.text and job.path or "<ptx>"})
  return done and source.read(output) or nil, log
end

local function assemble(job, ptx, symbol, log_so_far)
  local flags = {"--ptxas-options=-v", table.unpack(flags_of(job.spec))}
  local image, log = convert(job, ptx, "ptx", "cubin", flags)
  return image and {image = image, symbol = symbol, ptx = ptx, log = log_so_far .. log}, log
end

local nvcc_version

local function through_cache(job, build)
  nvcc_version = nvcc_version or select(2, nvcc({"--version"}))
  local key = table.concat({nvcc_version, job.spec.arch, job.name, job.path, job.version, job.text,
    os.getenv("NVCC_PREPEND_FLAGS") or "", os.getenv("NVCC_APPEND_FLAGS") or "",
    table.unpack(flags_of(job.spec))}, "\n")
  local compiled, log = native.load_cached(key), nil
  if not compiled then
    compiled, log = build()
    compiled = compiled and native.store_cached(key, compiled)
  end
  return compiled, log
end

--- Compiles the device code of a whole program. It stops at PTX to drop the variable that gave the kernel's
--- symbol, since ptxas builds a kernel differently once its address has been taken.
---@param job gpu.kernel.Job
---@return gpu.kernel.Binary? binary
---@return string? log of a failure
function compilers.nvcc(job)
  return through_cache(job, function()
    local flags = flags_of(job.spec)
    if job.spec.file then
      table.insert(flags, 1, "-I" .. script.folder(job.spec.file))
    end
    local ptx, log = convert(job, job.text, "cu", "ptx", flags)
    if not ptx then
      return nil, log
    end
    local before, symbol, after = ptx:match("^(.*\n)%.[^\n]* gpulua_address = ([^;]*);(.*)$")
    return assemble(job, before .. after, symbol, log)
  end)
end

--- Assembles PTX. The job's name is the kernel's symbol.
---@param job gpu.kernel.Job
---@return gpu.kernel.Binary? binary
---@return string? log of a failure
function compilers.ptx(job)
  return through_cache(job, function()
    return assemble(job, job.text, job.name, "")
  end)
end

return compilers
