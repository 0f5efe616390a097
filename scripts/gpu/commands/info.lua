--- Describe the device and the libraries.
local args = require "gpu.args"
local exit = require "gpu.cli.exit"
local native = require "gpu.native"

local ABOUT = "Describes the device, and says which libraries can be opened and from where."
local LIBRARIES = {"nvrtc", "cublas", "curand", "cudnn", "cupti", "openblas"}

local function describe_library(name)
  local found = native.open_library(name)
  return found.path and found.version .. ", " .. found.path
    or "missing: " .. found.problem:gsub("^%a+ is not available: ", "")
end

return function(arguments)
  args({}, {arguments = arguments, program = "gpulua info", about = ABOUT})
  local usable, why = pcall(gpu.device)
  if not usable then
    return exit.complain(nil, why, exit.FAILED)
  end
  print(gpu.info())
  for _, name in ipairs(LIBRARIES) do
    print(("%-12s %s"):format(name, describe_library(name)))
  end
  return 0
end
