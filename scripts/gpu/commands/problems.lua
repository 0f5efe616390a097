--- List the catalogue's problems, or print a starter file for one.
local args = require "gpu.args"
local exit = require "gpu.cli.exit"
local index = require "gpu.catalogue.index"
local options = require "gpu.options"
local starter = require "gpu.catalogue.starter"
local system = require "gpu.system"

local ABOUT = [[
With no NAME, lists the problems of gpu.problems. With one, prints a CUDA file to start a solution from:
gpulua problems softmax > softmax.cu]]

local function list()
  for _, name in ipairs(index.names()) do
    print(("%-20s %s"):format(name, assert(index.entry(name)).summary))
  end
  return 0
end

local function misused(message, ...)
  return exit.complain("problems", message:format(...), exit.USAGE)
end

local function print_starter(name, dtype)
  if not index.entry(name) then
    return misused("there is no problem %s%s", options.describe(name), options.suggest(name, index.names()))
  end
  assert(system.setenv("GPULUA_DEVICE", "cpu")) -- its `setup` is run only to learn the tensors' dtypes
  local problem = gpu.problems[name]
  local mistake = index.dtype_mistake(problem, dtype or problem.dtype)
  if mistake then
    return misused("%s", mistake)
  end
  io.write(starter.file(name, dtype or problem.dtype))
  return 0
end

return function(arguments)
  local given = args({dtype = ""}, {arguments = arguments, program = "gpulua problems", positional = "NAME",
    about = ABOUT, help = {dtype = "f16, bf16, f32 or f64; the problem's own unless given"}})
  local dtype = given.dtype ~= "" and given.dtype or nil
  if #given > 1 then
    return misused("expected one NAME at most, got %d", #given)
  elseif #given == 0 then
    return dtype and misused("--dtype needs the NAME of a problem") or list()
  end
  return print_starter(given[1], dtype)
end
