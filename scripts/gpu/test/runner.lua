--- Runs test files, each in a process of its own, so that a crash, a hang or a dead GPU context stays there.
local format = require "gpu.format"
local json = require "gpu.json"
local native = require "gpu.native"
local process = require "gpu.process"
local system = require "gpu.system"

---@alias gpu.test.Status "passed"|"failed"|"skipped"

---@class gpu.test.Result
---@field name string
---@field status gpu.test.Status
---@field message? string
---@field seconds number

---@class gpu.test.Outcome
---@field path string
---@field results gpu.test.Result[]
---@field output string what the file printed
---@field seconds number

---@class gpu.test.Settings
---@field filter string
---@field update boolean replace the snapshots that differ
---@field jobs integer
---@field timeout number seconds for one test

local MOST_OUTPUT = 1 << 20 -- bytes kept of what a file prints: the last ones

--- A file that is running.
---@class gpu.test.Job
---@field child gpu.process.Child
---@field outcome gpu.test.Outcome
---@field timeout number
---@field started number
---@field heard number when the worker last reported
---@field unread string the start of a report that has not arrived in full
---@field current table the last report
local Job = {}
Job.__index = Job

local function start(file, settings)
  local command = {
    system.executable(), "test_worker", file.path, settings.filter, settings.update and "update" or "compare",
    table.unpack(file.roots),
  }
  local now = native.clock()
  return setmetatable({
    child = assert(process.spawn(command, {stdout = "pipe", stderr = "stdout", channel = true})),
    outcome = {path = file.path, results = {}, output = "", seconds = 0},
    timeout = math.max(settings.timeout, file.timeout or 0),
    started = now,
    heard = now,
    unread = "",
    current = {starting = "(loading the file)"},
  }, Job)
end

function Job:listen()
  self.outcome.output = (self.outcome.output .. (self.child:read("stdout") or "")):sub(-MOST_OUTPUT)
  local lines, rest = ("\n" .. self.unread .. (self.child:read("channel") or "")):match("^(.*\n)(.*)$")
  for line in lines:gmatch("[^\n]+") do
    self.current, self.heard = assert(json.decode(line)), native.clock()
    self.outcome.results[#self.outcome.results + 1] = self.current.result
  end
  self.unread = rest
end

--- Counts the end of the worker as a failure of the test that it was in.
function Job:blame(message)
  if (self.current.later or 0) > 0 then
    message = ("%s; %s did not run"):format(message, format.count(self.current.later, "later test"))
  end
  local name, seconds = self.current.starting or "(ending the file)", native.clock() - self.heard
  table.insert(self.outcome.results, {name = name, status = "failed", message = message, seconds = seconds})
end

--- Takes in what the worker has sent, and returns whether the file is done with.
function Job:advance()
  local code, signal = self.child:wait(0) -- before listening, so that no last word is missed
  self:listen()
  self.outcome.seconds = native.clock() - self.started
  if signal then
    self:blame("the process crashed: " .. signal)
  elseif code and not (code == 0 and self.current.finished) then
    self:blame(("the process exited with code %d"):format(code))
  elseif not code and native.clock() > self.heard + self.timeout then
    self.child:kill()
    self.child:wait()
    self:blame(("timed out after %g s"):format(self.timeout))
    return true
  end
  return code ~= nil
end

--- The files in the order to start them: those that run alone come last, when there is no queue to hold up.
local function schedule(files)
  local queue = {}
  for _, alone in ipairs({false, true}) do
    for _, file in ipairs(files) do
      queue[#queue + 1] = (file.alone or false) == alone and file or nil
    end
  end
  return queue
end

local function wait_for_news(jobs)
  local children, deadline = {}, math.huge
  for i, job in ipairs(jobs) do
    children[i], deadline = job.child, math.min(deadline, job.heard + job.timeout)
  end
  process.poll(children, deadline - native.clock())
end

--- Runs the files, and hands each outcome to `on_outcome` as soon as it is complete.
---@param files gpu.test.File[]
---@param settings gpu.test.Settings
---@param on_outcome fun(outcome: gpu.test.Outcome)
return function(files, settings, on_outcome)
  local queue, jobs = schedule(files), {}
  while #queue > 0 or #jobs > 0 do
    while #queue > 0 and #jobs < (queue[1].alone and 1 or settings.jobs) do
      jobs[#jobs + 1] = start(table.remove(queue, 1), settings)
    end
    wait_for_news(jobs)
    for i = #jobs, 1, -1 do
      if jobs[i]:advance() then
        on_outcome(table.remove(jobs, i).outcome)
      end
    end
  end
end
