local support = require "support"
local system = require "gpu.system"

local contains, equal = support.assert_contains, support.assert_equal

local function problem(done, message)
  assert(done == nil, "the call succeeded")
  return message
end

describe("system", function()
  it("makes, lists and removes folders", function()
    local folder = support.folder({b = "", [".a"] = ""})
    assert(system.make_directory(folder .. "/c d/é/") and system.make_directory(folder .. "/c d"))
    equal(system.list(folder), {".a", "b", "c d"})
    equal({system.kind(folder), system.kind(folder .. "/b"), system.kind("/dev/null")},
      {"directory", "file", "other"})
    equal(system.real_path(folder .. "/c d/é/../.."), system.real_path(folder))
    contains(problem(system.make_directory(folder .. "/b")), "Not a directory")
    assert(system.remove_tree(folder))
    contains(problem(system.list(folder)), folder .. ": No such file")
  end)

  it("finds the folder of a path", function()
    for path, folder in pairs {["a/b c/d.lua"] = "a/b c", ["/a"] = "/", ["/"] = "/", a = ".", [""] = "."} do
      equal(system.parent(path), folder)
    end
  end)

  it("does not remove what a link leads to", function()
    local kept, folder = support.folder({a = "kept"}), support.folder()
    equal(support.run({"ln", "-s", kept, folder .. "/link"}).code, 0)
    assert(system.remove_tree(folder))
    equal(support.read(kept .. "/a"), "kept")
  end)

  it("replaces a file in one step, keeping its mode and leaving nothing else", function()
    local folder = support.folder({a = "old"})
    support.run({"chmod", "640", folder .. "/a"})
    local reader <close> = assert(io.open(folder .. "/a"))
    assert(system.write_file(folder .. "/a", "new\0"))
    equal({reader:read("a"), support.read(folder .. "/a"), system.list(folder)}, {"old", "new\0", {"a"}})
    equal(support.run({"stat", "-c", "%a", folder .. "/a"}).stdout, "640\n")
  end)

  it("writes through a link, and reports a write that fails", function()
    local folder = support.folder({a = "old"})
    support.run({"ln", "-s", "a", folder .. "/link"})
    assert(system.write_file(folder .. "/link", "new"))
    equal(support.read(folder .. "/a"), "new")
    contains(problem(system.write_file("/dev/full", "x")), "No space left")
    contains(problem(system.write_file(folder .. "/absent/a", "x")), "absent/a: No such file")
  end)

  it("refuses a path that goes on after a NUL", function()
    gpu.assert_error(function() system.kind("a\0b") end, "must not contain a zero byte")
  end)

  it("sets and removes environment variables", function()
    assert(system.setenv("GPULUA_TRIAL", "a=b"))
    equal(os.getenv("GPULUA_TRIAL"), "a=b")
    assert(system.setenv("GPULUA_TRIAL", nil))
    equal(os.getenv("GPULUA_TRIAL"), nil)
  end)

  it("sleeps at least as long as asked", function()
    local started = gpu.clock()
    system.sleep(0.02)
    assert(gpu.clock() - started >= 0.02)
    gpu.assert_error(function() system.sleep(0 / 0) end, "0 or more seconds")
  end)

  it("knows this process and its streams", function()
    equal(support.run({"sh", "-c", "echo $PPID"}).stdout, system.pid() .. "\n")
    equal(support.run({"nproc"}, {env = {OMP_NUM_THREADS = false}}).stdout, system.cores() .. "\n")
    equal({system.is_terminal(io.stdout), system.terminal_width(io.stdout)}, {false, 80})
  end)
end)
