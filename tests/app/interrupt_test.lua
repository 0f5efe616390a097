local process = require "gpu.process"
local support = require "support"
local system = require "gpu.system"

--- Runs code that calls `ready()`, sends it one Ctrl-C then, and expects exit code 130. Returns the output.
local function interrupted(code)
  local child <close> = assert(process.spawn({system.executable(), "-e", "ready = print", "-e", code},
    {stdin = "pipe", stdout = "pipe", stderr = "stdout", env = {GPULUA_DEVICE = false}}))
  process.poll({child})
  child:kill("INT")
  support.assert_equal({child:wait(20)}, {130})
  return child:read("stdout")
end

describe("Ctrl-C", function()
  it("stops a loop", function()
    support.assert_equal(interrupted("ready() while true do end"), "\ngpulua: interrupted\n")
  end)

  it("stops a loop inside a coroutine", function()
    local text = interrupted("coroutine.wrap(function() ready() while true do end end)()")
    support.assert_contains(text, "gpulua: interrupted")
  end)

  it("stops a sleep and a read", function()
    support.assert_contains(interrupted("ready() require 'gpu.system'.sleep(60)"), "interrupted")
    support.assert_contains(interrupted("ready() io.read()"), "interrupted")
  end)

  it("lets code tidy up, and tells it why", function()
    support.assert_contains(interrupted([[
      local tidy <close> = setmetatable({}, {__close = function()
        print("tidied", require "gpu.interrupt".requested())
      end})
      ready() while true do end]]), "tidied\ttrue\n")
  end)

  it("cannot be swallowed by a pcall in a loop", function()
    local text = interrupted("while true do pcall(function() ready() while true do end end) end")
    support.assert_contains(text, "gpulua: interrupted")
  end)

  it("ends a call that never returns to Lua", function()
    interrupted("local text = ('a'):rep(1 << 16) ready() text:find('a*a*a*a*b')")
  end)
end)

describe("coroutines, which watch for it,", function()
  it("still work as usual", function()
    local next_value = coroutine.wrap(function(a)
      coroutine.yield(a + coroutine.yield(a))
    end)
    support.assert_equal({next_value(1), next_value(2)}, {1, 3})
    support.assert_equal({coroutine.resume(coroutine.create(math.max), 1, 5)}, {true, 5})
    gpu.assert_error(coroutine.create, "function expected")
  end)
end)
