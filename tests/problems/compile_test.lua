-- All that can be known of the catalogue's CUDA with no GPU: it compiles, and its launches are sound.
local solutions = require "problems.solutions"
local support = require "support"
local tables = require "gpu.tables"

local function launches_of(problem, sizes, candidate)
  local p = tables.merge(sizes, {dtype = problem.dtype})
  return support.plan("sm_90a", function()
    local function draw(shape, limits)
      return gpu.empty(shape, {dtype = limits and limits.dtype or p.dtype})
    end
    candidate(problem.setup(p, draw), p)
  end)
end

it("compiles and launches a solution to each problem", function()
  support.needs_compiler()
  for name, problem in pairs(gpu.problems) do
    local solution = assert(solutions[name], name)
    assert(#launches_of(problem, solution.at, solution.make("none")) > 0, name)
  end
end)
