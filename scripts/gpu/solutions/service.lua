--- The service of the workers of `gpulua judge`. All of the users' code runs here, or in these workers' own.
local Problem = require "gpu.problem"
local Remote = require "gpu.judge.remote"
local cases = require "gpu.judge.cases"
local conformance = require "gpu.conformance"
local enter = require "gpu.race.enter"
local index = require "gpu.catalogue.index"
local info = require "gpu.info"
local loaders = require "gpu.solutions.loaders"
local native = require "gpu.native"
local options = require "gpu.options"
local pack = require "gpu.worker.pack"
local profile = require "gpu.profile"
local race = require "gpu.race"
local read_race = require "gpu.race.spec"
local script = require "gpu.script"
local sizes = require "gpu.problem.sizes"
local stored = require "gpu.report.json"
local summary = require "gpu.profile.summary"
local system = require "gpu.system"
local tables = require "gpu.tables"
local worker = require "gpu.worker"

---@class gpu.solutions.Job
---@field problem string a name from the catalogue, or the path of a .lua file
---@field dtype? string
---@field entry string
---@field build {link: string[], include: string[], options: string[]} for gpu.host_function
---@field at? table<string, integer> the sizes to time, in place of the problem's
---@field timeout number seconds for one call
---@field emulate boolean as for gpu.conformance
---@field kernels boolean list the kernels of each row
---@field profile boolean profile each right file

local MOST_SPARES = 3

local function refuse(message, ...)
  error(message:format(...), 0)
end

local function run_file(path)
  local chunk, why = loadfile(path)
  script.require_from(system.parent(path))
  local problem = (chunk or refuse("%s", why))()
  if options.describe(problem) ~= "a gpu.Problem" then
    refuse("%s must return a gpu.problem, got %s", path, options.describe(problem))
  elseif not problem.signature then
    refuse([[%s: the problem needs a 'signature', which lists the arguments of its solve, such as ]]
      .. [[signature = {"x", "y", "n"}]], path)
  end
  return problem
end

local function find_problem(job)
  if job.problem:find("%.lua$") then
    local problem = run_file(job.problem)
    return job.dtype and problem:with {dtype = job.dtype} or problem
  elseif not index.entry(job.problem) then
    refuse("there is no problem %s%s", options.describe(job.problem),
      options.suggest(job.problem, index.names()))
  end
  local problem = gpu.problems[job.problem]
  local mistake = index.dtype_mistake(problem, job.dtype or problem.dtype)
  return mistake and refuse("%s", mistake) or problem:with {dtype = job.dtype}
end

local function load_file(path, request)
  local kind, why = system.kind(path)
  local loader = loaders[path:lower():match("%.(%w+)$")]
  if kind ~= "file" then
    refuse("cannot read %s", why or path .. ": it is no file")
  elseif not loader then
    refuse("the file's name must end in .%s", table.concat(tables.sorted_keys(loaders), " or ."))
  end
  return loader(path, request)
end

--- A hint for a `solve` that has the signature's names in another order. That is no fault in itself, since it
--- may mean other things by them.
local function order_hint(solve, problem)
  local own, wanted = {}, {table.unpack(problem.signature)}
  for i in ipairs(wanted) do
    own[i] = solve.params[i].name or ""
  end
  local hint = ("\n  hint: solve takes (%s), but the judge passes (%s)"):format(table.concat(own, ", "),
    table.concat(wanted, ", "))
  local in_order = table.concat(own, " ") == table.concat(wanted, " ")
  table.sort(own)
  table.sort(wanted)
  return not in_order and table.concat(own, " ") == table.concat(wanted, " ") and hint or ""
end

---@param job gpu.solutions.Job
---@return table<string, function> methods
return function(job)
  local methods, problem, solves = {}, find_problem(job), {}
  Remote.has_compiled_ahead, enter.on_turn = true, worker.progress

  local function solve_of(path)
    solves[path] = solves[path] or load_file(path, {problem = problem, entry = job.entry, build = job.build})
    return solves[path]
  end

  --- One version of a file must not be checked, and another timed.
  local function candidate_of(file)
    local solve = solve_of(file.path)
    if pack.digest("judge", solve, true) ~= file.digest then
      refuse("%s was edited while it was being judged", file.path)
    end
    return problem:candidate(solve)
  end

  local function described(list)
    local timed = {}
    for i, given in ipairs(job.at and {job.at} or list) do
      local fits, spec = pcall(read_race, {none = print}, {problem = problem, at = given}, {})
      local at = fits and spec.at or refuse("%s", (tostring(spec):gsub("^race: ", "")))
      timed[i] = {at = at, text = sizes.text(problem, tables.merge(at, {dtype = problem.dtype}))}
    end
    return timed
  end

  --- What the parent needs to know of the problem and the machine. This worker will time the files, so it
  --- has contexts made while nvcc runs: its own, and one for conformance and for each race's first calls.
  function methods.describe()
    local timed = described(Problem.timed(problem))
    native.start_context()
    worker.start_spares(math.min(1 + #timed, MOST_SPARES), "gpu.judge.warm_up")
    return {name = problem.name, dtype = problem.dtype, timed = timed, machine = stored.plain(info()),
      profiled = job.profile and described(Problem.full_sizes(problem)) or {}}
  end

  --- Compiles a file, and returns a digest of its code.
  function methods.load(path)
    return pack.digest("judge", solve_of(path), true)
  end

  --- Fills the compile cache for this worker's device. What fails here is reported when it is needed.
  function methods.compile(paths)
    for _, path in ipairs(paths) do
      pcall(solve_of, path)
    end
  end

  function methods.check(file)
    local opts = {timeout = job.timeout, emulate = job.emulate and not file.is_python}
    local ok, report = conformance(problem, candidate_of(file), opts)
    local hint = not (ok or file.is_python) and order_hint(solve_of(file.path), problem) or ""
    return tables.merge(stored.plain(report), {text = tostring(report) .. hint})
  end

  --- Races some files at one size. Returns the rows by path, the baseline's row, and the machine.
  function methods.race(request)
    local entrants = {}
    for _, file in ipairs(request.files) do
      entrants[file.path] = candidate_of(file)
    end
    local result = race(entrants,
      {problem = problem, at = request.at, timeout = job.timeout, kernels = job.kernels})
    local reply = {rows = {}, machine = stored.plain(info())}
    for name, row in pairs(result) do
      if entrants[name] then
        reply.rows[name] = stored.plain(row)
      else
        reply.baseline = stored.plain(row)
      end
    end
    return reply
  end

  --- Profiles a file at one size. Returns the summary, with the report as its `text`.
  function methods.profile(request)
    local candidate, p = candidate_of(request.file), tables.merge(Problem.defaults(problem), request.at)
    local d = cases.data {caller = "judge", problem = problem, p = p, seed = "profile", harsh = true,
      declared = true}
    local made = profile(function() candidate(d, p) end)
    return tables.merge(summary(made), {text = tostring(made)})
  end

  return methods
end
