local process = require "gpu.process"
local support = require "support"
local system = require "gpu.system"

local equal = support.assert_equal

local function spawn_lua(code, opts)
  opts.env = {GPULUA_DEVICE = false}
  return assert(process.spawn({system.executable(), "-e", code}, opts))
end

local function read_line(child, stream)
  local text = ""
  while not text:find("\n") do
    process.poll({child})
    text = text .. assert(child:read(stream))
  end
  return text
end

--- Waits for a process that is not our child to be gone, or to be a zombie that nobody has reaped.
local function assert_dies(pid)
  for _ = 1, 1000 do
    local stat <close> = io.open(("/proc/%d/stat"):format(pid))
    if not stat or (stat:read("a") or ") Z"):find(") Z", 1, true) then
      return
    end
    system.sleep(0.01)
  end
  error("the process is still there")
end

describe("a child", function()
  it("gets its arguments with no shell between", function()
    equal(support.run({"printf", "%s|", "a b", "$HOME;*", ""}).stdout, "a b|$HOME;*||")
  end)

  it("gets its folder, its input and changes to the environment", function()
    local folder = assert(system.real_path(support.folder()))
    system.setenv("KEPT", "kept")
    system.setenv("DROPPED", "here")
    local result = support.run({"sh", "-c", 'pwd; cat; echo "$KEPT ${DROPPED-gone} $NEW" >&2; exit 3'},
      {cwd = folder, input = "typed", env = {DROPPED = false, NEW = "a=b"}})
    equal(result, {code = 3, stdout = folder .. "\ntyped", stderr = "kept gone a=b\n"})
  end)

  it("talks on a channel apart from what it prints", function()
    local child <close> = spawn_lua([[
      local from_parent, to_parent = require "gpu.process".channel()
      print "noise"
      for line in from_parent:lines() do to_parent:write(#line, "\n"):flush() end]],
      {channel = true, stdout = "null"})
    assert(child:write("channel", ("x"):rep(1 << 20) .. "\n"))
    equal(read_line(child, "channel"), "1048576\n")
    equal(child:read("channel"), "")
    child:close("channel")
    equal(child:wait(), 0)
    gpu.assert_error(process.channel, "was given none, or has taken it already")
  end)

  it("can print more than a pipe holds", function()
    equal(#support.run({"head", "-c", "10000000", "/dev/zero"}).stdout, 10000000)
  end)

  it("can be waited for with a time limit, and killed", function()
    local child <close> = assert(process.spawn({"sleep", "60"}, {stdin = "pipe", stdout = "pipe"}))
    equal({child:wait(0.01)}, {})
    child:kill()
    equal({child:wait()}, {137, "Killed"})
    equal(child:read("stdout"), nil)
    support.assert_contains(select(2, child:write("stdin", "x")), "Broken pipe")
  end)

  it("is killed with its own children when its handle closes", function()
    local grandchild
    do
      local child <close> = assert(process.spawn({"sh", "-c", "sleep 60 & echo $!; wait"}, {stdout = "pipe"}))
      grandchild = tonumber(read_line(child, "stdout"))
    end
    assert_dies(grandchild)
  end)

  it("dies with its parent", function()
    local parent <close> = spawn_lua([[
      local child = require "gpu.process".spawn({"sleep", "60"})
      print(child:pid())
      child:wait()]], {stdout = "pipe"})
    local pid = tonumber(read_line(parent, "stdout"))
    parent:kill()
    assert_dies(pid)
  end)

  it("that cannot start is a message", function()
    equal({process.spawn({"./absent"})}, {nil, "./absent: No such file or directory", 2})
    gpu.assert_error(function() process.spawn({}) end, "must name a program")
    gpu.assert_error(function() process.spawn({"true", 1}) end, "must be a string, got 1")
    gpu.assert_error(function() process.spawn({"true"}, {stdin = "stdout"}) end, "only stderr can")
    gpu.assert_error(function() process.spawn({"true"}, {cdw = "/"}) end, "did you mean 'cwd'?")
    gpu.assert_error(function() process.spawn({"true"}, {env = {A = {}}}) end, "a value in env must be")
  end)

  it("leaves no descriptor open", function()
    collectgarbage()
    local before = #system.list("/proc/self/fd")
    for _ = 1, 20 do
      support.run({"true"})
      process.spawn({"./absent"}, {stdout = "pipe", channel = true})
    end
    collectgarbage()
    equal(#system.list("/proc/self/fd"), before)
  end)
end)

describe("process.poll", function()
  it("returns the children that have output or have ended, and none when the time is up", function()
    local quiet <close> = assert(process.spawn({"sleep", "60"}, {stdout = "pipe"}))
    local echo <close> = assert(process.spawn({"cat"}, {stdin = "pipe", stdout = "pipe"}))
    equal(#process.poll({quiet, echo}, 0.02), 0)
    echo:write("stdin", "hello")
    equal(process.poll({quiet, echo}), {echo})
    equal(echo:read("stdout"), "hello")
    local brief <close> = assert(process.spawn({"true"}))
    equal(process.poll({quiet, echo, brief}), {brief})
    gpu.assert_error(function() process.poll({quiet, 1}) end, "each of the children must be")
  end)
end)
