--- Finds the environment's Python, and starts it inside this process when it is first needed.
local binary = require "gpu.binary"
local drain = require "gpu.drain"
local native = require "gpu.native"
local options = require "gpu.options"
local process = require "gpu.process"
local tables = require "gpu.tables"

local interpreter = {}

local OLDEST_MINOR = 9
local PROBE_TIMEOUT = 60 -- seconds
local CHOOSE = "activate an environment that has one, or set GPULUA_PYTHON to an interpreter"
local NO_PYTHON = "there is no Python (%s): install Python 3 (on Debian, python3-dev), %s"
local NO_LIBRARY = "%s has no shared library, libpython%s.so, and gpulua runs Python through that. On Debian "
  .. "or Ubuntu, install libpython%s. With pyenv, build it with PYTHON_CONFIGURE_OPTS=--enable-shared. "
  .. "The Python of conda-forge has one"

--- What probe.py prints, or nil and why it does not.
local function probe(program)
  local child <close>, problem = process.spawn({program, "-c", assert(binary.read("gpu/python/probe.py"))},
    {stdout = "pipe", stderr = "stdout"})
  if not child then
    return nil, NO_PYTHON:format(problem, CHOOSE)
  end
  local printed, code = drain(child, PROBE_TIMEOUT)
  local found = {}
  for key, value in printed:gmatch("\n(%l+)=([^\n]*)") do
    found[key] = value
  end
  if code ~= 0 or not found.python then
    return nil, ("%s is no working Python 3: %s\n%s"):format(program, CHOOSE, printed):match("^.*%S")
  end
  return found
end

--- The interpreter's `executable`, `library` and versions, or nil and what to install.
local function find()
  local named = os.getenv("GPULUA_PYTHON")
  local found, problem = probe(named ~= "" and named or "python3")
  if not found then
    return nil, problem
  end
  local release, minor = found.python:match("^(%d+%.(%d+))")
  if tonumber(minor) < OLDEST_MINOR then
    return nil, ("%s is Python %s, and gpulua needs 3.%d or later: %s"):format(found.executable, found.python,
      OLDEST_MINOR, CHOOSE)
  elseif found.library == "" then
    return nil, NO_LIBRARY:format(found.executable, release, release)
  end
  return found
end

local running ---@type table<string, string>?

--- Starts Python, unless it is running.
function interpreter.start()
  if running then
    return
  end
  local found, problem = find()
  if not found then
    options.fail("python: %s", problem)
  end
  ---@cast found -nil
  native.python_start(found.library, found.executable, assert(binary.read("gpu/python/bridge.py")))
  native.expect_persisting() -- its code may set a stream's access window
  running = setmetatable(found, {__gc = function() native.python_call("no device", "finish") end})
end

local function versions_of(found)
  local versions = tables.merge(found or {})
  versions.executable, versions.library = nil, nil
  return versions
end

--- The versions of Python, NumPy, PyTorch, Triton and CuPy, once Python is running.
---@return table<string, string>
function interpreter.versions()
  return versions_of(running)
end

--- A text that changes with those versions. It does not start Python in this process.
---@return string
function interpreter.stamp()
  local versions, parts = versions_of(running or find()), {}
  for i, name in ipairs(tables.sorted_keys(versions)) do
    parts[i] = name .. " " .. versions[name]
  end
  return table.concat(parts, ", ")
end

return interpreter
