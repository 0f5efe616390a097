--- What the two compilers, NVRTC and nvcc, have in common.
local native = require "gpu.native"
local system = require "gpu.system"

--- A unit whose `text` is all that the compiler is given.
---@class gpu.kernel.Job: gpu.kernel.Unit
---@field runtime? string for the emulator: C++ that takes the place of the CUDA runtime
---@field name string the kernel's

local toolkit = {}

--- Where a file of the CUDA toolkit is, or of NVIDIA's packages for pip.
---@param path string such as "bin/nvcc"
---@return string?
function toolkit.file(path)
  return native.find_cuda_file(path)
end

--- The folder that has the cuda.h of a release, if the first one to be found is of that release.
local function headers_elsewhere(release)
  local path = toolkit.file("include/cuda.h")
  local file <close> = path and io.open(path)
  local version = file and (file:read("a") or ""):match("#define CUDA_VERSION (%d+)")
  return path and version and tonumber(version) // 1000 == release and system.parent(path) or nil
end

local function find_headers()
  local nvrtc = native.open_library("nvrtc")
  if not nvrtc.path then
    return {}
  end
  local root = system.parent(system.parent(nvrtc.path))
  local packages, own = root:match("^(.*/nvidia/)cuda_nvrtc$"), root .. "/include"
  if packages then -- CUDA 12's each have a folder of their own
    own = packages .. "cuda_runtime/include"
    if system.kind(own .. "/cuda_fp16.h") then
      return {own, packages .. "cuda_nvcc/include", packages .. "cuda_cccl/include",
        packages .. "curand/include"}
    end
  end
  local release = tonumber(nvrtc.version:match("^%d+"))
  local folder = system.kind(own .. "/cuda_fp16.h") and own or headers_elsewhere(release)
  return folder and {folder, folder .. "/cccl"} or {}
end

local headers

--- The folders of CUDA's headers, of the same release as the NVRTC in use. Some may not exist.
---@return string[]
function toolkit.headers()
  headers = headers or find_headers()
  return headers
end

--- The first of the headers that stand for CUDA's three packages of them that is not there, if any.
---@return string?
function toolkit.missing_header()
  for _, name in ipairs({"cuda_fp16.h", "crt/mma.h", "cuda/std/cstdint"}) do
    local found = false
    for _, folder in ipairs(toolkit.headers()) do
      found = found or system.kind(folder .. "/" .. name) ~= nil
    end
    if not found then
      return name
    end
  end
end

--- The nvcc to run. It looks for its headers from where it was started, so not through conda's link.
---@return string
function toolkit.nvcc()
  local program = toolkit.file("bin/nvcc")
  return program and system.real_path(program) or "nvcc"
end

--- Whether the user's own options put source lines in the PTX. The emulator needs them in any case.
---@param spec gpu.KernelDescription
---@return boolean
function toolkit.asks_for_lines(spec)
  local given = " " .. table.concat(spec.options, " ") .. " "
  return (given:find(" %-lineinfo ") or given:find(" %-%-generate%-line%-info ") or given:find(" %-G ")
    or given:find(" %-%-device%-debug ")) ~= nil
end

--- A compiler's options, but for the architecture.
---@param spec gpu.KernelDescription
---@param folders string[] to look for headers in
---@return string[]
function toolkit.flags(spec, folders)
  -- The compilers write paths into the PTX as they are, and then cannot read one with a double quote.
  local paths = table.concat(spec.include) .. (spec.file or "") .. (system.real_path(".") or "")
  local flags = (toolkit.asks_for_lines(spec) or paths:find('"')) and {} or {"-lineinfo"}
  for _, folder in ipairs(folders) do
    flags[#flags + 1] = "-I" .. folder
  end
  if spec.max_registers then
    flags[#flags + 1] = "--maxrregcount=" .. spec.max_registers
    flags[#flags + 1] = "--ptxas-options=--override-directive-values" -- or __launch_bounds__ would cancel it
  end
  return table.move(spec.options, 1, #spec.options, #flags + 1, flags)
end

return toolkit
