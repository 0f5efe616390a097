--- The tests of one file. Loading the file declares them, through `describe` and `it`; then they are run.
local interrupt = require "gpu.interrupt"
local options = require "gpu.options"
local script = require "gpu.script"

local suite = {}

---@class gpu.test.Group
---@field name? string with those of the enclosing groups
---@field parent? gpu.test.Group
---@field before function[]
---@field after function[]

---@class gpu.test.Test
---@field name string with those of its groups
---@field group gpu.test.Group
---@field body? function
---@field skip? string why it is skipped
---@field failure? string

local SKIP = setmetatable({}, {__name = "pending"}) -- the error that `pending` leaves a test by

local tests = {} ---@type gpu.test.Test[]
local group = {before = {}, after = {}} ---@type gpu.test.Group the one being declared
local running = nil ---@type gpu.test.Test?

local function full_name(name)
  return group.name and group.name .. " " .. name or name
end

local function check_declaration(caller, name, body)
  if running then
    options.fail("%s: cannot be called inside a test", caller)
  end
  options.argument(caller, "the name", name, {type = "string"})
  options.argument(caller, "the body", body, {type = "function"})
end

local function trace(problem)
  if problem == SKIP then
    return SKIP
  end
  return script.traceback(problem) -- a tail call, so that the traceback does not start here
end

--- Calls `fn`, and returns its error with a traceback, if it raises one.
local function attempt(fn)
  local fine, problem = xpcall(fn, trace)
  if interrupt.requested() then
    error(problem, 0)
  end
  return not fine and problem ~= SKIP and problem or nil
end

--- The functions that a test file gets as globals.
suite.globals = {}

--- Groups the tests that `body` declares. An error in `body` itself counts as a failed test.
---
---     describe("a tensor", function()
---       local t
---       before_each(function() t = gpu.ones {4} end)
---       after_each(function() t:free() end)
---       it("has a sum", function() gpu.assert_close(t:sum(), 4) end)
---       pending("has a median")
---     end)
---@param name string
---@param body function
function suite.globals.describe(name, body)
  check_declaration("describe", name, body)
  group = {name = full_name(name), parent = group, before = {}, after = {}}
  local failure = attempt(body)
  if failure then
    tests[#tests + 1] = {name = group.name, group = group, failure = failure}
  end
  group = group.parent
end

--- Declares a test, which passes unless it raises an error.
---@param name string
---@param body function
function suite.globals.it(name, body)
  check_declaration("it", name, body)
  tests[#tests + 1] = {name = full_name(name), group = group, body = body}
end

--- Inside a test, ends it as skipped. Elsewhere, declares a skipped test, so that it can stand in for `it`.
---@param why? string
function suite.globals.pending(why)
  why = options.argument("pending", "the reason", why, {type = "string|nil"}) or "pending"
  if running then
    running.skip = why
    error(SKIP)
  end
  tests[#tests + 1] = {name = full_name(why), group = group, skip = why}
end

--- Runs `body` before each test of this group and of the groups inside it.
---@param body function
function suite.globals.before_each(body)
  check_declaration("before_each", "", body)
  table.insert(group.before, body)
end

--- Runs `body` after each test of this group and of the groups inside it, however the test ended.
---@param body function
function suite.globals.after_each(body)
  check_declaration("after_each", "", body)
  table.insert(group.after, body)
end

--- Whether a test is running, as opposed to being declared.
---@return boolean
function suite.is_running()
  return running ~= nil
end

--- Loads a file and returns its tests. If the file raises an error, the last of them is that failure.
---@param path string
---@return gpu.test.Test[]
function suite.load(path)
  local chunk, failure = loadfile(path)
  if chunk then
    failure = attempt(chunk)
  else
    failure = script.message(failure)
  end
  if failure then
    tests[#tests + 1] = {name = "(loading the file)", group = group, failure = failure}
  end
  return tests
end

--- Runs the hooks of `levels[depth]` round those of the deeper levels and the test.
local function run_within(test, levels, depth)
  local function step(fn)
    if not test.failure and not test.skip then
      test.failure = attempt(fn)
    end
  end
  if depth > #levels then
    return step(test.body)
  end
  for _, hook in ipairs(levels[depth].before) do
    step(hook)
  end
  if not test.failure and not test.skip then
    run_within(test, levels, depth + 1)
  end
  for _, hook in ipairs(levels[depth].after) do
    local failure = attempt(hook)
    test.failure = test.failure or failure
  end
end

--- Runs a test with its hooks.
---@param test gpu.test.Test
---@return gpu.test.Status status
---@return string? message
function suite.run(test)
  if test.body then
    local levels, level = {}, test.group
    while level do
      table.insert(levels, 1, level)
      level = level.parent
    end
    running = test
    run_within(test, levels, 1)
    running = nil
  end
  return test.failure and "failed" or test.skip and "skipped" or "passed", test.failure or test.skip
end

return suite
