--- What gpu.race takes.
local Problem = require "gpu.problem"
local options = require "gpu.options"
local tables = require "gpu.tables"
local timing = require "gpu.timing"

--- An `out` that already holds the answer is poisoned first. After the race the inputs are as they were, and
--- `out` has a right entrant's result. Checking disturbs the caches, so a short kernel gets one more untimed
--- call before each checked sample. Entrants that capture tensors cannot be tried in a worker. An entrant
--- that relies on old values in `out` is "unwritten" if a rival writes them all, so set starting values in
--- `reset`.
---@class gpu.RaceOptions: gpu.TimingOptions
---@field name? string names the rows in saved files
---@field baseline? string the entrant that speedups are relative to; else the problem's, or the slowest
---@field problem? gpu.Problem what the entrants compute; they and `reset` then get `d` and `p`
---@field at? table with `problem`: the sizes; its first timed ones unless given
---@field seed? integer with `problem`: of the data; 1 unless given
---@field isolate? boolean with `problem`: false skips trying each entrant in a worker first
---@field timeout? number seconds for one call there; 30 unless given
---@field out? gpu.Tensor|table<string, gpu.Tensor> what the entrants write; else what they return is checked
---@field expect? any anything that `gpu.check` takes, or a predicate; a table of those if `out` is a table

local PROBLEM_RULES = {
  at = {type = "table"},
  seed = {type = "integer"},
  isolate = {type = "boolean"},
  timeout = {type = "number", above = 0},
}

local RULES = tables.merge(timing.RULES, PROBLEM_RULES, {
  name = {type = "string"},
  baseline = {type = "string"},
  problem = {type = "gpu.Problem"},
  out = {type = "tensor|table"},
  expect = {},
})

local function check_answers(opts)
  for _, name in ipairs(opts.problem and {"out", "expect"} or tables.sorted_keys(PROBLEM_RULES)) do
    if opts[name] ~= nil then
      local relation = opts.problem and "does not go with" or "needs"
      options.fail("race: option '%s' %s option 'problem'", name, relation)
    end
  end
  if type(opts.out) == "table" and opts.expect ~= nil then
    options.argument("race", "option 'expect', when 'out' is a table,", opts.expect, {type = "table"})
    for _, name in ipairs(tables.sorted_keys(opts.expect)) do
      options.argument("race", ("out.%s"):format(name), opts.out[name], {type = "tensor"})
    end
  end
end

--- The functions by name, with the problem's baseline among them unless another is named.
local function check_functions(entrants, opts, methods)
  options.argument("race", "the entrants", entrants, {type = "table"})
  local functions, problem = tables.merge(entrants), opts.problem
  if next(functions) == nil then
    options.fail("race: there are no entrants")
  elseif problem and problem.baseline and not functions[opts.baseline] then
    local name = problem.baseline_name or "baseline"
    functions[name], opts.baseline = functions[name] or problem.baseline, opts.baseline or name
  end
  local names = tables.sorted_keys(functions)
  for _, name in ipairs(names) do
    options.argument("race", "an entrant's name", name, {type = "string"})
    functions[name] = Problem.admit(problem, functions[name])
    options.argument("race", ("entrant '%s'"):format(name), functions[name], {type = "function"})
    if methods[name] then
      options.fail("race: an entrant cannot be named '%s', which is a method of the result", name)
    end
  end
  if opts.baseline and not functions[opts.baseline] then
    local hint = options.suggest(opts.baseline, names)
    options.fail("race: baseline '%s' is not an entrant%s", opts.baseline, hint)
  end
  return functions
end

--- The sizes of a race over a problem, and its whole `p`.
local function check_sizes(opts)
  local problem = opts.problem
  local usual = Problem.timed(problem)[1] or {}
  local at = tables.merge(usual, opts.at or {})
  for _, name in ipairs(tables.sorted_keys(opts.at or {})) do
    if next(problem.sizes) and not (problem.sizes[name] or problem.vary[name] or usual[name] ~= nil) then
      options.fail("race: at: the problem has no size %s%s", options.describe(name),
        options.suggest(name, tables.sorted_keys(problem.sizes)))
    end
  end
  for _, name in ipairs(tables.sorted_keys(problem.sizes)) do
    local size = at[name] or Problem.defaults(problem)[name]
    if size == nil then
      options.fail("race: size '%s' has no value: give it in 'at', or in the problem's 'problems'", name)
    end
    at[name] = options.argument("race", "at." .. name, size, {type = "integer", min = 0})
    if at[name] % (problem.multiple_of[name] or 1) ~= 0 then
      options.fail("race: %s is %d, which is no multiple of %d", name, at[name], problem.multiple_of[name])
    end
  end
  return at, tables.merge(Problem.defaults(problem), at)
end

---@class gpu.race.Spec
---@field functions table<string, function>
---@field opts gpu.RaceOptions with the defaults, and those that follow from a problem
---@field at table the sizes
---@field p? table what a problem's functions get

--- Checks a race's arguments.
---@param entrants any
---@param given any
---@param methods table<string, any> the names that no entrant may have
---@return gpu.race.Spec
return function(entrants, given, methods)
  local opts = options.check("race", given, RULES)
  check_answers(opts)
  local spec = {functions = check_functions(entrants, opts, methods), opts = opts, at = {}}
  local problem = opts.problem
  opts.name = opts.name or problem and problem.name or "race"
  if problem then
    spec.at, spec.p = check_sizes(opts)
    opts.flops = opts.flops or Problem.amount("race", problem, "flops", spec.p)
    opts.bytes = opts.bytes or Problem.amount("race", problem, "bytes", spec.p)
  end
  return spec
end
