--- The program: does what the command line asks, and gives the exit code.
local binary = require "gpu.binary"
local commands = require "gpu.cli.commands"
local exit = require "gpu.cli.exit"
local interrupt = require "gpu.interrupt"
local parse = require "gpu.cli.parse"
local script = require "gpu.script"
local system = require "gpu.system"

local HELP = [=[
usage: gpulua [options] [script.lua [arguments]]
       gpulua [options] COMMAND [arguments]

Runs Lua 5.4 with GPU tensors and kernels in the global `gpu`. With no script, it starts the REPL.

options:
  --device NAME  cpu, cuda, cuda:N, or the emulator: emu or emu:ARCH (also GPULUA_DEVICE)
  --point POINT  run one point of the script's sweep, such as "n=1024 bm=64", in this process, and exit
  -e CHUNK       run this Lua code
  -l MODULE      require a module into the global of its name
  -i             start the REPL afterwards
  -E             ignore LUA_INIT, LUA_PATH and LUA_CPATH
  -W             turn Lua's warnings on
  -              run the standard input as the script
  --             end the options
  -v, --version  print the version
  -h, --help     print this text

commands (each has its own --help):
%s

exit codes: 0 fine, 1 an error or a failed check, 2 wrong usage, 130 Ctrl-C]=]

local function version()
  return ("gpulua %s (%s, %s)"):format(binary.version, _VERSION, binary.cuda and "CUDA" or "CPU-only")
end

--- Ends the run with a message, to which it adds no traceback.
local function give_up(message)
  return exit.complain(nil, message, exit.FAILED)
end

--- The chunk in LUA_INIT, or in the file that it names after an @, or nil and why it does not load.
local function load_init()
  local name = os.getenv("LUA_INIT_5_4") and "LUA_INIT_5_4" or "LUA_INIT"
  local init = os.getenv(name) or ""
  if init:find("^@") then
    return loadfile(init:sub(2))
  end
  return load(init, "=" .. name)
end

---@param request gpu.cli.Request
local function run_lua(request)
  if request.device then
    local usable, why = pcall(gpu.device)
    if not usable then
      return give_up(why)
    end
  end
  if not request.no_environment then
    local chunk, why = load_init()
    if not chunk then
      return give_up(script.message(why))
    end
    script.call(chunk)
  end
  if request.script and request.script ~= "-" then
    script.require_from(system.parent(request.script))
  end
  for _, step in ipairs(request.steps) do
    if step.module then
      local global, module = step.module:match("^(.-)=(.*)$")
      _G[global or step.module] = require(module or step.module)
    else
      local chunk, why = load(step.code, "=(command line)")
      if not chunk then
        return give_up(script.message(why))
      end
      script.call(chunk)
    end
  end
  if request.script then
    local chunk, why = loadfile(request.script ~= "-" and request.script or nil)
    if not chunk then
      return give_up(script.message(why) .. commands.hint(request.script))
    end
    script.call(chunk, table.unpack(arg))
  end
  if request.point then -- a sweep that has the point ends the program
    return give_up(("--point: the script ran no sweep that '%s' is for"):format(request.point))
  end
  return 0
end

---@param request gpu.cli.Request
local function run(request)
  rawset(_G, "gpu", (require "gpu"))
  rawset(_G, "True", true) -- or Python's `keepdim = True` would be nil, and silently ignored
  rawset(_G, "False", false)
  require("gpu.sweep.replay").wanted = request.point
  if request.command then
    return commands.load(request.command)(request.arguments) or 0
  end
  return run_lua(request)
end

--- Makes the global `arg` as lua5.4 does: the script is at 0, and with no script the program is.
local function set_arg(argv, script_index)
  local shifted = {}
  for i = 0, #argv do
    shifted[i - (script_index or 0)] = argv[i]
  end
  rawset(_G, "arg", shifted)
end

---@param argv string[] with the program at 0
---@return integer exit_code
return function(argv)
  local request, mistake = parse(argv)
  if not request then
    return exit.complain(nil, mistake .. "\nTry 'gpulua --help'.", exit.USAGE)
  elseif request.help then
    print(HELP:format(commands.summaries()))
    return 0
  end
  local idle = not (request.command or request.script or request.code_given or request.version)
  if idle and not request.interactive and not system.is_terminal(io.stdin) then
    request.script, idle = "-", false
    set_arg({[0] = argv[0], "-"}, 1)
  else
    set_arg(argv, request.script_index)
  end
  if request.version or idle or request.interactive and system.is_terminal(io.stdin) then
    print(version())
  end
  if request.warnings then
    warn("@on")
  end
  if request.no_environment then
    package.path, package.cpath = binary.default_paths()
    for _, name in ipairs({"LUA_PATH", "LUA_CPATH", "LUA_PATH_5_4", "LUA_CPATH_5_4"}) do
      assert(system.setenv(name, nil)) -- for the processes that run tests
    end
  end
  assert(system.setenv("GPULUA_DEVICE", request.device))

  local outcome, value = interrupt.guard(function()
    return run(request)
  end, script.traceback)
  if outcome == "interrupted" then
    return exit.complain(nil, "interrupted", exit.INTERRUPTED)
  elseif outcome == "error" then
    return give_up(value)
  elseif value == 0 and (idle or request.interactive) then
    require "gpu.repl"()
  end
  return value
end
