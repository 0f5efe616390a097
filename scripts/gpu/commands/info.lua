--- Describe the device and the libraries.
local args = require "gpu.args"
local binary = require "gpu.binary"
local drain = require "gpu.drain"
local exit = require "gpu.cli.exit"
local native = require "gpu.native"
local packages = require "gpu.packages"
local process = require "gpu.process"
local toolkit = require "gpu.kernel.toolkit"

local ABOUT = "Describes the device, says which parts of CUDA were found, and how to install the others."
local REBUILD = "scripts/build.sh install, in gpulua's source and with a network"

-- Each part gives its line of the report, and the command that mends it if anything is wrong.

--- A compiler that is too new for the driver still serves the emulator.
local function compiler(name, version, path)
  local line, driver = version .. ", " .. path, native.driver_release()
  if packages.suits_driver(version) then
    return line
  end
  return ("%s: too new for the driver's CUDA %d.%d"):format(line, driver // 1000, driver % 1000 // 10),
    packages.command(name)
end

local function library(name)
  local found = native.open_library(name)
  if found.path and name == "nvrtc" then
    return compiler(name, found.version, found.path)
  elseif found.path then
    return (name == "cupti" and "API " or "") .. found.version .. ", " .. found.path
  end
  local line = "missing: " .. found.problem:gsub("^%a+ is not available: ", ""):gsub("; `gpulua info`.*", "")
  line = line:gsub("(lib%a+%.so)%.1[23]: [^:]*: No such file.*", "there is no %1 of CUDA 12 or 13")
  if name == "openblas" then
    return line, "sudo apt install libopenblas0"
  elseif found.problem:find("built without") then
    return line, name == "nvrtc" and REBUILD or nil
  end
  return line, packages.command(name)
end

local function headers(name)
  if not native.open_library("nvrtc").path then
    return "missing: they must match an NVRTC", binary.cuda and packages.command(name) or nil
  elseif toolkit.missing_header() then
    return "missing: there is no " .. toolkit.missing_header(), packages.command(name)
  end
  return toolkit.headers()[1]
end

local function version_text(program)
  local child <close> = process.spawn({program, "--version"}, {stdout = "pipe", stderr = "null"})
  return child and drain(child) or ""
end

local function tool(name)
  local path = name == "nvcc" and toolkit.nvcc() or toolkit.file("bin/" .. name) or name
  local version = version_text(path):match("release (%d+%.%d+)")
  if not version then
    return "missing", packages.command(name)
  elseif name ~= "nvcc" then
    return version .. ", " .. path
  elseif version_text(os.getenv("NVCC_CCBIN") or "g++") == "" then
    return ("%s, %s: it has no g++ to call"):format(version, path), "sudo apt install g++"
  end
  return compiler(name, version, path)
end

local PARTS = {
  {"nvrtc", library, "every kernel"},
  {"headers", headers, "kernels that include CUDA's headers"},
  {"nvcc", tool, "host functions and `gpulua judge`"},
  {"nvdisasm", tool, "k:sass()"},
  {"cublas", library, "the cublas baselines"},
  {"curand", library, "the curand baseline"},
  {"cudnn", library, "the cudnn baselines"},
  {"cupti", library, "counters, and timing host code on a GPU"},
  {"openblas", library, "the baselines on the CPU"},
}

return function(arguments)
  args({}, {arguments = arguments, program = "gpulua info", about = ABOUT})
  local usable, why = pcall(gpu.device)
  if not usable then
    return exit.complain(nil, why, exit.FAILED)
  end
  print(gpu.info())
  for _, part in ipairs(PARTS) do
    local name, describe, use = table.unpack(part)
    local line, command = describe(name)
    print(("%-12s %s"):format(name, line))
    if command then
      print(("%-12s for %s, run: %s"):format("", use, command))
    end
  end
  return 0
end
