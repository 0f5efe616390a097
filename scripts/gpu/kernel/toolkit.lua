--- What the two compilers, NVRTC and nvcc, have in common.
local native = require "gpu.native"
local system = require "gpu.system"

--- A unit whose `text` is all that the compiler is given.
---@class gpu.kernel.Job: gpu.kernel.Unit
---@field runtime? string for the emulator: C++ that takes the place of the CUDA runtime
---@field name string the kernel's

local toolkit = {}

local function under(root, path)
  return root and root ~= "" and system.kind(root .. "/" .. path) and root .. "/" .. path or nil
end

--- Where a file of the CUDA toolkit is: in the one that $CUDA_HOME names, or else in that of the build, or
--- else round the NVRTC that was found, which may be pip's.
---@param path string such as "bin/nvcc"
---@return string?
function toolkit.file(path)
  return under(os.getenv("CUDA_HOME"), path) or under(native.cuda_root, path)
    or under((native.open_library("nvrtc").path or ""):match("^(.*)/lib[^/]*/[^/]*$"), path)
    or under("/usr/local/cuda", path)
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
