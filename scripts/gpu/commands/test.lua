--- Run test files, each in its own process.
local args = require "gpu.args"
local discover = require "gpu.test.discover"
local exit = require "gpu.cli.exit"
local process = require "gpu.process"
local report = require "gpu.test.report"
local run_files = require "gpu.test.runner"
local system = require "gpu.system"

local MOST_JOBS = 16 -- by default: each holds a context, and they share one GPU's memory

local ABOUT = [[
Runs test files, each in its own process. A folder is searched for *_test.lua, *_spec.lua and test_*.lua.
With no PATH it runs the folder tests, test or spec, or else the current one.]]

local HELP = {
  filter = "run only the tests whose full names contain this text",
  junit = "also write the results to this file, as JUnit XML",
  jobs = "files to run at once",
  timeout = "seconds after which a test counts as hung",
  update = "write the snapshots that are missing or differ",
  verbose = "name every test, with its time",
}

local function default_path()
  for _, name in ipairs({"tests", "test", "spec"}) do
    if system.kind(name) == "directory" then
      return name
    end
  end
  return "."
end

--- Whether the device that the user named can be used. A child tries it, and says why not: a context held
--- here would be another process on the card for every test that times something.
local function device_is_usable()
  local device = os.getenv("GPULUA_DEVICE")
  return not device or device == "cpu" or assert(process.spawn({system.executable(), "-e", ""})):wait() == 0
end

--- Drops from a file's output the notes that an earlier file had too, such as that there is no GPU.
local function without_repeated_notes(output, seen)
  return (("\n" .. output):gsub("\ngpulua: [^\n]*", function(note)
    local repeated = seen[note]
    seen[note] = true
    return repeated and "" or note
  end):sub(2))
end

local function run(files, settings)
  local outcomes, notes = {}, {}
  run_files(files, settings, function(outcome)
    if report.count({outcome}).failed == 0 then
      outcome.output = without_repeated_notes(outcome.output, notes)
    end
    if #outcome.results > 0 or settings.filter == "" then
      outcomes[#outcomes + 1] = outcome
      print(report.file(outcome, settings.verbose))
    end
  end)
  table.sort(outcomes, function(a, b)
    return a.path < b.path
  end)
  return outcomes
end

local function write_junit(path, outcomes)
  system.make_directory(system.parent(path)) -- if this fails, so does the write, and says why
  return system.write_file(path, report.junit(outcomes))
end

return function(arguments)
  local jobs = math.min(system.cores(), MOST_JOBS)
  local defaults = {filter = "", junit = "", jobs = jobs, timeout = 120.0, update = false, verbose = false}
  local settings = args(defaults,
    {arguments = arguments, program = "gpulua test", positional = "PATH", about = ABOUT, help = HELP})
  if settings.jobs < 1 or settings.timeout <= 0 then
    return exit.complain("test", "--jobs and --timeout must be above 0", exit.USAGE)
  end
  local files, mistake = discover(settings[1] and settings or {default_path()})
  if not files then
    return exit.complain("test", mistake, exit.USAGE)
  elseif not device_is_usable() then
    return exit.FAILED
  end

  local outcomes = run(files, settings)
  local counts = report.count(outcomes)
  local code = counts.failed > 0 and exit.FAILED or 0
  if counts.failed > 0 and #outcomes > 1 then
    print("\n" .. table.concat(report.failures(outcomes), "\n"))
  elseif counts.passed + counts.failed == 0 then
    code = exit.complain("test", #files == 0 and "found no test files" or "no test ran", exit.FAILED)
  end
  if settings.junit ~= "" then
    local written, problem = write_junit(settings.junit, outcomes)
    code = written and code or exit.complain("test", problem, exit.FAILED)
  end
  print(report.total(counts))
  return code
end
