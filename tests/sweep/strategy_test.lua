local fake = require "fake_timing"
local points = require "gpu.report.points"
local quick = require "quick"
local recorded = require "recorded"
local shuffle = require "gpu.sweep.shuffle"
local support = require "support"
local tables = require "gpu.tables"

local column = quick.column

--- A sweep in this process, where time is simulated.
local function sweep(...)
  return gpu.sweep(tables.merge({isolate = false, run = fake.work(1e-3)}, ...))
end

--- Twelve axes of ten values.
local function vast()
  local axes = {}
  for i = 1, 12 do
    axes[("x%02d"):format(i)] = quick.range(10)
  end
  return axes
end

local function count_distinct(rows)
  local seen = {}
  for _, row in ipairs(rows) do
    seen[points.text(row.point)] = true
  end
  return #tables.sorted_keys(seen)
end

describe("a shuffle", function()
  it("gives every integer once, for any size", function()
    for _, size in ipairs({1, 2, 3, 4, 5, 16, 17, 1000}) do
      local drawn = {}
      for index in shuffle(size, size) do
        drawn[#drawn + 1] = index
      end
      table.sort(drawn)
      support.assert_equal(drawn, quick.range(size))
    end
    assert(shuffle(math.maxinteger, 1)() > 0)
  end)

  it("favours no first value", function()
    local counts = {0, 0, 0, 0, 0}
    for seed = 1, 2000 do
      local first = shuffle(5, seed)()
      counts[first] = counts[first] + 1
    end
    assert(math.min(table.unpack(counts)) > 330 and math.max(table.unpack(counts)) < 470)
  end)
end)

describe("a strategy", function()
  fake.install()

  for _, strategy in ipairs({"grid", "random", "search"}) do
    it(strategy .. " keeps to a budget of points for each problem, in a space too large to list", function()
      local results = sweep {strategy = strategy, problems = {n = {1, 2}}, params = vast(),
        budget = {points = 30}, where = function(p) return p.x12 % 2 == 0 end}
      assert(#results.rows == 60 and count_distinct(results.rows) == 60)
      assert(not column(results, "x12"):find("[13579]%f[%D]"))
    end)

    it(strategy .. " keeps to a budget of seconds, but measures at least one point", function()
      local spec = {strategy = strategy, params = vast(), timing = {max_time = 0, min_samples = 1}}
      local rows = sweep(spec, {budget = {seconds = 0.1}}).rows
      assert(#rows == 50, #rows) -- two calls each: the check, and a sample
      assert(#sweep(spec, {budget = {seconds = 1e-9}, where = function(p) return p.x12 == 7 end}).rows == 1)
    end)

    it(strategy .. " ends when every point has been tried, even if all fail", function()
      local list = {}
      for i = 1, 40 do
        list[i] = {i = i, odd = i % 2 == 1 or nil}
      end
      for _, params in ipairs({list, {a = quick.range(8), b = {"v", "w", "x", "y", "z"}}}) do
        for _, run in ipairs({error, fake.work(1e-3, 0.1)}) do
          local rows = sweep({strategy = strategy, params = params, run = run, budget = {points = 99}}).rows
          assert(#rows == 40 and count_distinct(rows) == 40)
        end
      end
    end)
  end

  it("random follows its seed", function()
    local function order(seed)
      return column(sweep {strategy = "random", params = {i = quick.range(20)}, seed = seed}, "i")
    end
    assert(order(1) == order(1) and order(1) ~= order(2))
  end)

  it("search climbs a hill in a million points, and retraces its path from a journal", function()
    local spec = {strategy = "search", budget = {points = 120}, journal = support.file("hill.jsonl")}
    spec.params = {a = quick.range(100), b = quick.range(100), c = quick.range(100)}
    function spec.run(_, p)
      fake.spend(1e-3 * (1 + ((p.a - 70) ^ 2 + (p.b - 20) ^ 2 + (p.c - 45) ^ 2) / 1000))
    end
    local first = sweep(spec)
    assert(first:best().median < 1.03e-3, tostring(first))
    local second = sweep(spec)
    assert(column(second, "a") == column(first, "a") and not column(second, "resumed"):find("nil"))
  end)

  it("search comes within 3% of a real sweep's best with a fifth of its points, in 9 of 10 seeds", function()
    local record, successes = recorded.read(support.root .. "/tests/sweep/tiled_h100.csv"), 0
    for seed = 1, 10 do
      successes = successes + (recorded.shortfall(record, "search", seed) <= 0.03 and 1 or 0)
    end
    assert(record.size == 576 and successes >= 9, successes)
  end)

  it("stops timing a point that is clearly slower", function()
    local function run(_, p) fake.work(p.ms * 1e-3, 0.03)() end
    local results = sweep {params = {ms = {1, 1.1, 1.5}}, run = run}
    local near, far = results.rows[2], results.rows[3]
    assert(near.samples >= 8 and not near.stopped_early)
    assert(far.samples == 3 and far.stopped_early and far.rank == 3 and #far.warnings == 0)
  end)

  it("and its budget are checked", function()
    for message, spec in pairs {
      ["must be 'grid', 'random' or 'search'"] = {strategy = "best"},
      ["(did you mean 'seconds'?)"] = {budget = {second = 1}},
      ["option 'points' must be at least 1"] = {budget = {points = 0}},
    } do
      gpu.assert_error(function() sweep({params = {i = {1}}}, spec) end, message)
    end
  end)
end)

describe("a search in workers", function()
  it("waits for each batch, and goes on past crashes", function()
    local results = quick.sweep {strategy = "search", params = {a = quick.range(8), b = quick.range(8)},
      kernel = function(p) return p.a end, run = function(_, p) return p.a + p.b == 5 and os.exit(1) end}
    assert(#results.rows == 32 and count_distinct(results.rows) == 32 and results:best())
  end)
end)
