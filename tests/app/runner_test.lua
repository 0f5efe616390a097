local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local PASSING = "it('passes', function() end)"

--- Runs `gpulua test` in a new folder with these files. `last` is the last line of its output.
local function run(files, ...)
  local folder = support.folder(files)
  local result = support.gpulua({"test", ...}, {cwd = folder, env = {GPULUA_DEVICE = false}})
  result.last, result.folder = result.stdout:match("([^\n]*)\n$"), folder
  return result
end

local function expect(result, code, last)
  assert(result.code == code and result.last == last, ("exit code %d\n%s%s"):format(
    result.code, result.stdout, result.stderr))
  return result
end

describe("gpulua test", function()
  it("counts passes, failures and skips, and explains the last two", function()
    local result = expect(run({["a_test.lua"] = [[
      describe("outer", function()
        it("passes", function() print "chatter" end)
        describe("inner", function()
          it("fails", function() assert(1 == 2, "one is not two") end)
        end)
        pending("not written")
        pending("set aside", function() error "ran" end)
        it("skips", function() pending("no card") error "went on" end)
        it("skips through a pcall", function() pcall(pending, "no card") end)
      end)]]}), 1, "1 passed, 1 failed, 4 skipped")
    contains(result.stdout, "failed: outer inner fails\n        ./a_test.lua:4: one is not two")
    contains(result.stdout, "skipped 2: no card")
    contains(result.stdout, "| chatter")
  end)

  it("runs hooks from the outside in and back, whatever the test does", function()
    local result = expect(run({["a_test.lua"] = [[
      before_each(function() io.write "(" end)
      after_each(function() io.write ")" end)
      describe("group", function()
        it("passes", function() io.write "p" end)
        it("fails", function() io.write "f" error "no" end)
        before_each(function() io.write "[" end)
        after_each(function() io.write "]" end)
      end)
      describe("bad start", function()
        before_each(function() error "no" end)
        it("never runs", function() io.write "!" end)
      end)
      describe("bad end", function()
        after_each(function() error "no" end)
        it("fails after all", function() io.write "e" end)
      end)]]}), 1, "1 passed, 3 failed, 0 skipped")
    contains(result.stdout, "([p])([f])()(e)")
  end)

  it("counts a file that breaks, crashes or quits as a failure, and runs the others", function()
    local result = expect(run({
      ["syntax_test.lua"] = "it(",
      ["group_test.lua"] = "describe('group', function() error {} end) " .. PASSING,
      ["nested_test.lua"] = "it('nests', function() it('inner', print) end)",
      ["quit_test.lua"] = PASSING .. "it('quits', function() os.exit(0) end)" .. PASSING,
      ["crash_test.lua"] = "it('dies', function() print 'last words' os.execute 'kill -KILL $PPID' end)",
      ["late_test.lua"] = PASSING .. "kept = setmetatable({}, {__gc = function() os.exit(3) end})",
    }), 1, "3 passed, 6 failed, 0 skipped")
    contains(result.stdout, "it: cannot be called inside a test")
    contains(result.stdout, "exited with code 0; 1 later test did not run")
    contains(result.stdout, "| last words\n      failed: dies\n        the process crashed: Killed")
    contains(result.stdout, "FAIL  ./late_test.lua: (ending the file)")
  end)

  it("stops a test that hangs, unless its file asked for longer", function()
    local result = expect(run({
      ["hang_test.lua"] = "require 'gpu.system'.sleep(60)",
      ["slow_test.lua"] = "\u{FEFF}-- gpulua: timeout = 60\r\nrequire 'gpu.system'.sleep(0.4)" .. PASSING,
    }, "--timeout", "0.2"), 1, "1 passed, 1 failed, 0 skipped")
    contains(result.stdout, "timed out after 0.2 s")
  end)

  it("fails when no test ran", function()
    for message, result in pairs({
      ["found no test files"] = run({["other.lua"] = PASSING}),
      ["no test ran"] = run({["a_test.lua"] = PASSING}, "--filter", "absent"),
    }) do
      contains(expect(result, 1, "0 passed, 0 failed, 0 skipped").stderr, message)
    end
    expect(run({["a_test.lua"] = "pending 'all of it'"}), 1, "0 passed, 0 failed, 1 skipped")
  end)

  it("filters by plain text in the full name", function()
    local files = {["a_test.lua"] = "describe('f(x)', function() it('is 1', print) it('is 2', error) end)"}
    expect(run(files, "--filter", "f(x) is 1"), 0, "1 passed, 0 failed, 0 skipped")
  end)

  it("finds files by their names, takes any that is named, and runs each once", function()
    local files = {
      ["tests/a_test.lua"] = PASSING, ["tests/deep er/b_spec.lua"] = PASSING, ["tests/test_c.lua"] = PASSING,
      ["tests/helper.lua"] = PASSING, ["tests/.hidden/d_test.lua"] = "error()", ["e_test.lua"] = "error()",
    }
    expect(run(files), 0, "3 passed, 0 failed, 0 skipped")
    expect(run(files, "tests/helper.lua", "tests/", "./tests/a_test.lua"), 0, "4 passed, 0 failed, 0 skipped")
  end)

  it("lets a file require modules beside it and in the root of its suite", function()
    local files = {
      ["tests/far.lua"] = "return 1",
      ["tests/x/near.lua"] = "return 2",
      ["tests/x/a_test.lua"] = "assert(require 'near' + require 'far' == 3)" .. PASSING,
    }
    expect(run(files, "tests/x/a_test.lua"), 0, "1 passed, 0 failed, 0 skipped")
  end)

  it("runs files at the same time, except one that asks to be alone", function()
    local meeting = [[
      it("meets the other", function()
        local system = require "gpu.system"
        system.write_file("%s", "")
        while not system.kind("%s") do system.sleep(0.01) end
        system.sleep(0.1)
        system.write_file(arg[0] .. ".done", "")
      end)]]
    expect(run({
      ["a_test.lua"] = "-- gpulua: alone\n" ..
        "it('comes after', function() assert(io.open 'b_test.lua.done' and io.open 'c_test.lua.done') end)",
      ["b_test.lua"] = meeting:format("b", "c"),
      ["c_test.lua"] = meeting:format("c", "b"),
    }, "--jobs", "3", "--timeout", "20"), 0, "3 passed, 0 failed, 0 skipped")
  end)

  it("writes JUnit, in which names and messages stay text", function()
    local result = expect(run({["a_test.lua"] = PASSING .. [[
      it('<a & "b">', function() print "\27[1m" error("bad \0\255 </failure>", 0) end)
      pending "later"]]}, "--junit", "out/report.xml"), 1, "1 passed, 1 failed, 1 skipped")
    local xml = support.read(result.folder .. "/out/report.xml")
    contains(xml, '<testsuite name="./a_test.lua" tests="3" failures="1" errors="0" skipped="1"')
    contains(xml, 'name="&lt;a &amp; &quot;b&quot;&gt;"')
    contains(xml, '<failure message="bad \u{FFFD}\u{FFFD} &lt;/failure&gt;">')
    contains(xml, '<skipped message="later"/>')
    assert(utf8.len(xml) and not xml:find("[\0\27]"))
    expect(run({["a_test.lua"] = PASSING}, "--junit", "/dev/full"), 1, "1 passed, 0 failed, 0 skipped")
  end)

  it("exits with 2 on wrong usage", function()
    contains(expect(run({}, "absent"), 2).stderr, "absent: No such file")
    contains(expect(run({}, "--filtre", "x"), 2).stderr, "did you mean '--filter'?")
    contains(expect(run({}, "--jobs", "0"), 2).stderr, "must be above 0")
    contains(expect(run({["a_test.lua"] = "-- gpulua: solo"}), 2).stderr, "got 'solo'")
  end)
end)

describe("gpu.assert_error", function()
  local function fail()
    error("100% (wrong)", 0)
  end

  it("returns an error that contains the text", function()
    equal(gpu.assert_error(fail, "0% ("), "100% (wrong)")
    equal(gpu.assert_error(fail), "100% (wrong)")
  end)

  it("fails on another error, on none, and on what is not a function", function()
    contains(select(2, pcall(gpu.assert_error, fail, "right")), "contains 'right', got: 100% (wrong)")
    contains(select(2, pcall(gpu.assert_error, os.time)), "none was raised")
    contains(select(2, pcall(gpu.assert_error, nil)), "must be a function, got nil")
  end)
end)
