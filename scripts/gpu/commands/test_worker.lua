--- Runs one test file for `gpulua test`, and tells it of each step in a line of JSON on the channel.
local format = require "gpu.format"
local json = require "gpu.json"
local native = require "gpu.native"
local process = require "gpu.process"
local script = require "gpu.script"
local snapshot = require "gpu.test.snapshot"
local suite = require "gpu.test.suite"
local system = require "gpu.system"

---@param arguments string[] the file, the filter, "update" or "compare", then folders for `require`
return function(arguments)
  local path, filter = arguments[1], arguments[2]
  local _, to_parent = process.channel()
  local function send(event)
    io.stdout:flush()
    to_parent:write(json.encode(event), "\n"):flush()
  end

  snapshot.begin(path, arguments[3] == "update")
  for i = 4, #arguments do
    script.require_from(arguments[i])
  end
  script.require_from(system.parent(path))
  rawset(_G, "arg", {[-1] = system.executable(), [0] = path})
  for name, fn in pairs(suite.globals) do
    rawset(_G, name, fn)
  end
  io.stdout:setvbuf("line") -- so that a crash loses no line, and stderr falls in place

  local chosen = {}
  for _, test in ipairs(suite.load(path)) do
    -- An error while declaring may have kept a wanted test from existing, so no filter hides it.
    if test.failure or test.name:find(filter, 1, true) then
      chosen[#chosen + 1] = test
    end
  end
  for i, test in ipairs(chosen) do
    local name, started = format.utf8(test.name), native.clock()
    send({starting = name, later = #chosen - i})
    local status, message = suite.run(test)
    collectgarbage() -- a test's tensors must not weigh on the next
    message = message and format.utf8(message)
    send({result = {name = name, status = status, message = message, seconds = native.clock() - started}})
  end
  send({finished = true})
  return 0
end
