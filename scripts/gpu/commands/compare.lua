--- Fail if new results are slower than old ones, or broken.
local args = require "gpu.args"
local compare = require "gpu.report.compare"
local exit = require "gpu.cli.exit"
local options = require "gpu.options"

local ABOUT = [[
Compares two runs: gpulua compare OLD NEW. Each is a saved .json, a journal (.jsonl) or a folder of those.
Exits with 1 if a row is slower beyond both threshold and noise, or was ok and now fails or is missing.
Where a folder holds several runs of a row, the fastest is compared.]]

local HELP = {
  threshold = "the slowdown that passes, in percent",
  metric = "median compares times; speedup compares the speedups over each run's own baseline",
}

return function(arguments)
  local rules = compare.RULES
  local given = args({threshold = 1.0 * rules.threshold.default, metric = rules.metric.default},
    {arguments = arguments, program = "gpulua compare", positional = "RESULTS", about = ABOUT, help = HELP})
  local wanted = {threshold = given.threshold, metric = given.metric}
  local valid, opts = pcall(options.check, "compare", wanted, rules)
  if not valid then
    return exit.complain("compare", tostring(opts):match("option .*"), exit.USAGE)
  elseif #given ~= 2 then
    return exit.complain("compare", ("expected OLD and NEW, got %d of them"):format(#given), exit.USAGE)
  end
  local comparison, problem = compare.sources(given[1], given[2], opts)
  if not comparison then
    return exit.complain("compare", problem, exit.FAILED)
  end
  print(comparison)
  return comparison.ok and 0 or exit.FAILED
end
