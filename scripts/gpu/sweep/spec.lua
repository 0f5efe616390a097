--- What gpu.sweep takes.
local Problem = require "gpu.problem"
local Space = require "gpu.sweep.space"
local counts = require "gpu.timing.counts"
local native = require "gpu.native"
local options = require "gpu.options"
local tables = require "gpu.tables"
local timing = require "gpu.timing"
local worker = require "gpu.worker"

local spec = {}

--- In the functions, `p` is the point, `d` what `setup` returned and `k` what `kernel` returned. What
--- `prepare` adds to `d` belongs to its point. The data is made again when a param that `setup` reads
--- changes. `where` runs in the calling process, and the other functions in workers. On the CPU, or with
--- `clock = "wall"`, nothing compiles while a point is timed. When a budget's time is up, unfinished compiles
--- are stopped and get no row. The baseline and one point are always measured, and timing the finalists is
--- extra. Making the data and checking a result each get ten times `timeout`. If memory is short, only the
--- finalists are checked on every kind of data. Where two sweeps would overwrite each other in a journal, the
--- second is renamed, as in "sweep (2)".
---@class gpu.SweepSpec
---@field problem? gpu.Problem gives the fields that the spec leaves out, of those that say what is computed
---@field name? string names the rows in journals and reports
---@field dtype? gpu.DType what `draw` gives, and `p.dtype` unless that is an axis
---@field problems? table axes that define the inputs: lists by name, or a list of tables
---@field params? table axes that compete, in either form
---@field where? fun(p: table): any keeps the points for which it is true
---@field setup? fun(p: table, draw: gpu.Draw): table makes the data; once for each draw, if it uses `draw`
---@field kernel? fun(p: table): any compiles a point; what it returns is `k`
---@field prepare? fun(d: table, p: table, k: any) before a point is run, untimed
---@field run fun(d: table, p: table, k: any) the work that is checked and timed
---@field reset? fun(d: table, p: table, k: any) before each sample, untimed
---@field reference? fun(d: table, p: table): table the outputs by name, in tensor code that is run in f64
---@field exact? boolean as for a problem
---@field slack? number multiplies the bounds that come from `reference`
---@field expect? fun(d: table, p: table): table the answers, under the outputs' keys in `d`
---@field scratch? string[] keys of `d` that `run` may write though they are not checked
---@field baseline? fun(d: table, p: table) what speedups are relative to
---@field baseline_name? string what tables call the baseline
---@field flops? number|fun(p: table): number
---@field bytes? number|fun(p: table): number
---@field mode? "cold"|"hot"|"graph" as in `gpu.bench`, like `clock` and `repeats`
---@field clock? "device"|"wall"
---@field repeats? integer
---@field kernels? boolean list the kernels of each point in its row
---@field profile? boolean add a profile to the rows of each problem's finalists
---@field timing? table when to stop timing a point: `settle`, `max_time` and so on, as in `gpu.bench`
---@field strategy? "grid"|"random"|"search" in "grid", the default, the last axis by name varies fastest
---@field budget? {seconds?: number, points?: integer} for each problem
---@field seed? integer of "random" and "search"; 1 unless given
---@field timeout? number seconds for one call of `run`; 30 unless given
---@field compile_timeout? number seconds for `kernel`, or for any other compile; 120 unless given
---@field journal? string a file that keeps the rows, so that a rerun measures only what has changed
---@field fresh? boolean measure everything, whatever the journal has
---@field version? string|number change it when something changes that the journal cannot see
---@field shard? string such as "2/8": take this share of the points; GPULUA_SHARD unless given
---@field devices? string[] a worker times on each; the default device unless given
---@field jobs? integer processes that compile ahead; one for each spare core unless given
---@field isolate? boolean false runs the points in this process, where a device fault fails all later ones

local RULES = tables.merge(timing.METHOD_RULES, Problem.SHARED_RULES, {
  problem = {type = "gpu.Problem"},
  name = {type = "string", default = "sweep"},
  problems = {type = "table", default = {}},
  params = {type = "table", default = {}},
  kernel = {type = "function"},
  prepare = {type = "function"},
  run = {type = "function", required = true},
  scratch = {type = "table", default = {}},
  baseline_name = {type = "string", default = "baseline"},
  profile = {type = "boolean", default = false},
  timing = {type = "table", default = {}},
  strategy = {choices = {"grid", "random", "search"}, default = "grid"},
  budget = {type = "table", default = {}},
  seed = {type = "integer", default = 1},
  timeout = {type = "number", above = 0, default = 30},
  compile_timeout = {type = "number", above = 0, default = worker.COMPILE_TIMEOUT},
  journal = {type = "string"},
  fresh = {type = "boolean", default = false},
  version = {type = "string|number"},
  shard = {type = "string"},
  devices = {type = "table"},
  jobs = {type = "integer", min = 1},
  isolate = {type = "boolean", default = true},
})

local BUDGET_RULES = {seconds = {type = "number", above = 0}, points = {type = "integer", min = 1}}

--- The devices' full names. Their rows are ranked together, so they must be of one model.
local function check_devices(checked)
  if not checked.devices then
    return {native.device()}
  elseif not checked.isolate then
    options.fail("sweep: 'devices' needs workers, so it does not go with isolate = false")
  elseif #checked.devices == 0 then
    options.fail("sweep: devices must be a list of names, such as {'cuda:0', 'cuda:1'}")
  end
  local devices, seen, model = {}, {}, nil
  for i, name in ipairs(checked.devices) do
    options.argument("sweep", "a device", name, {type = "string"})
    local usable, card = pcall(native.properties, name)
    if not usable then
      options.fail("sweep: cannot use the device %s: %s", name, (tostring(card):gsub("^.-properties: ", "")))
    elseif seen[card.device] and card.device:find("^cuda") then
      options.fail("sweep: devices lists %s twice", card.device)
    elseif card.name ~= (model or card.name) then
      options.fail("sweep: devices must be of one model, got %s and %s", model, card.name)
    end
    devices[i], seen[card.device], model = card.device, true, card.name
  end
  return devices
end

--- A spec with its problem's fields where it has none of its own. Both must agree on a point.
local function with_problem(given)
  local problem = options.check("sweep", given, RULES).problem
  if not problem then
    return given
  end
  local inherited, defaults = {}, Problem.defaults(problem)
  for field in pairs(Problem.SHARED_RULES) do
    inherited[field] = problem[field]
  end
  inherited.problems = problem.problems and counts.is_emulated() and Problem.timed(problem)
    or problem.problems
  inherited.baseline_name = not given.baseline and problem.baseline_name or nil
  local merged = Problem.overlay(inherited, given)
  merged.run, merged.baseline = Problem.admit(problem, merged.run), Problem.admit(problem, merged.baseline)
  merged.where = problem.where and function(p)
    return problem.where(tables.merge(defaults, p)) and (not given.where or given.where(p))
  end or given.where
  return merged
end

local function check_sizes(checked, ...)
  local known = tables.merge(checked.defaults)
  for _, space in ipairs {...} do
    for _, axis in ipairs(space.axes) do
      known[axis] = true
    end
  end
  for _, name in ipairs(tables.sorted_keys(checked.problem and checked.problem.sizes or {})) do
    if not known[name] then
      options.fail("sweep: size '%s' has no value: give it in 'problems'", name)
    end
  end
end

--- Checks a spec.
---@param given gpu.SweepSpec
---@return gpu.SweepSpec spec a copy with the defaults filled in
---@return gpu.Space problems
---@return gpu.Space params
function spec.check(given)
  local checked = options.check("sweep", with_problem(given), RULES)
  if checked.reference and checked.expect then
    options.fail("sweep: takes either 'reference' or 'expect', and got both")
  end
  local dtype = checked.dtype or checked.reference and "f32" or nil
  checked.defaults = tables.merge(Problem.defaults(checked.problem or {}), {dtype = dtype})
  checked.timing = options.check("sweep: timing", checked.timing, timing.STOP_RULES)
  checked.budget = options.check("sweep: budget", checked.budget, BUDGET_RULES)
  local problems, params = Space.new("problems", checked.problems), Space.new("params", checked.params)
  if #problems.axes + #params.axes == 0 then
    options.fail("sweep: needs at least one axis, in 'problems' or 'params'")
  end
  for _, axis in ipairs(params.axes) do
    for _, other in ipairs(problems.axes) do
      if axis == other then
        options.fail("sweep: axis '%s' is in both 'problems' and 'params'", axis)
      end
    end
  end
  check_sizes(checked, problems, params)
  if checked.isolate then -- refuse a tensor on an axis now, and not when its point comes up
    worker.parcel("sweep", {problems = checked.problems, params = checked.params})
  end
  checked.devices = check_devices(checked)
  return checked, problems, params
end

return spec
