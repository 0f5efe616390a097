--- What gpu.sweep takes.
local Space = require "gpu.sweep.space"
local options = require "gpu.options"
local timing = require "gpu.timing"

local spec = {}

--- In the functions, `p` is the point, `d` what `setup` returned and `k` what `kernel` returned.
---@class gpu.SweepSpec
---@field name? string
---@field problems? table axes that define the inputs: lists by name, or a list of tables
---@field params? table axes that compete, in either form
---@field where? fun(p: table): any keeps the points for which it is true
---@field setup? fun(p: table): table makes the data, once for a problem
---@field kernel? fun(p: table): any
---@field prepare? fun(d: table, p: table, k: any) before a point is run, untimed
---@field run fun(d: table, p: table, k: any)
---@field reset? fun(d: table, p: table, k: any) before each sample, untimed
---@field expect? fun(d: table, p: table): table the answers, under the outputs' keys in `d`
---@field scratch? string[] keys of `d` that `run` may write though they are not checked
---@field baseline? fun(d: table, p: table) what speedups are relative to
---@field baseline_name? string
---@field flops? number|fun(p: table): number
---@field bytes? number|fun(p: table): number
---@field mode? "cold"|"hot"|"graph"
---@field clock? "device"|"wall"
---@field repeats? integer
---@field timing? table when to stop timing a point: `settle`, `max_time` and so on, as in `gpu.bench`
---@field strategy? "grid"

local RULES = options.merge(timing.METHOD_RULES, {
  name = {type = "string", default = "sweep"},
  problems = {type = "table", default = {}},
  params = {type = "table", default = {}},
  where = {type = "function"},
  setup = {type = "function"},
  kernel = {type = "function"},
  prepare = {type = "function"},
  run = {type = "function", required = true},
  expect = {type = "function"},
  scratch = {type = "table", default = {}},
  baseline = {type = "function"},
  baseline_name = {type = "string", default = "baseline"},
  flops = {type = "function|number", min = 0},
  bytes = {type = "function|number", min = 0},
  timing = {type = "table", default = {}},
  strategy = {choices = {"grid"}, default = "grid"},
})

--- Checks a spec.
---@param given gpu.SweepSpec
---@return gpu.SweepSpec spec a copy with the defaults filled in
---@return gpu.Space problems
---@return gpu.Space params
function spec.check(given)
  local checked = options.check("sweep", given, RULES)
  checked.timing = options.check("sweep: timing", checked.timing, timing.STOP_RULES)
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
  return checked, problems, params
end

return spec
