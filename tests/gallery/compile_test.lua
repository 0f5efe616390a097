-- All that can be known of the gallery with no GPU: its kernels compile, and their launches are sound.
local support = require "support"
local system = require "gpu.system"
local tables = require "gpu.tables"

local KINDS = {"stray write", "modified input", "stale", "stray read", "race", "reads out", "precision",
  "dropped terms", "unwritten", "nan", "transposed", "scaled", "wrong", "crash"}

--- The lowest sizes, the highest, and those that are timed.
local function telling_sizes(problem)
  local lowest, highest = {}, {}
  for name, range in pairs(problem.sizes) do
    lowest[name], highest[name] = range[1], range[2]
  end
  return {lowest, highest, table.unpack(problem.problems)}
end

local function launches_of(problem, candidate, sizes)
  local p = tables.merge(sizes, {dtype = problem.dtype or "f32"})
  return support.plan("sm_90a", function()
    local function draw(shape, opts)
      return gpu.empty(shape, {dtype = opts and opts.dtype or p.dtype})
    end
    candidate(problem.setup(p, draw), p)
  end)
end

for _, name in ipairs(require "gallery") do
  local gallery = require("gallery." .. name)

  it("compiles and launches the kernels of " .. name, function()
    support.needs_compiler()
    for _, entries in ipairs({gallery.right, gallery.faults}) do
      for _, entry in ipairs(entries) do
        local problem, candidate = entry.problem or gallery.problem, entry.make()
        for _, sizes in ipairs(telling_sizes(problem)) do
          local launches = launches_of(problem, candidate, sizes)
          assert(#launches > 0 or entry.kind == "stale" or entry.kind == "unwritten", entry.name)
        end
      end
    end
  end)
end

it("compiles kernels behind a solve, and checks the calls", function()
  support.needs_compiler()
  local gallery = require "gallery.twice"
  local candidate = require "gallery.solve" (gallery.faults)(gallery.faults[1])
  support.assert_equal(#launches_of(gallery.problem, candidate, {n = 4}), 0)
  gpu.assert_error(function() launches_of(gallery.problem, candidate, {n = 2 ^ 31}) end, "argument 6")
end)

it("has a fault of every kind, and a file of tests for every problem", function()
  local planted, wanted = {}, {}
  for _, name in ipairs(require "gallery") do
    assert(system.kind(("%s/tests/gallery/%s_test.lua"):format(support.root, name)) == "file", name)
    for _, fault in ipairs(require("gallery." .. name).faults) do
      planted[fault.kind] = true
    end
  end
  for _, kind in ipairs(KINDS) do
    wanted[kind] = true
  end
  support.assert_equal(planted, wanted)
end)
