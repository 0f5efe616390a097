local stats = require "gpu.timing.stats"
local support = require "support"

describe("timing statistics", function()
  it("summarise by ranks, so an outlier moves only the maximum", function()
    local summary = stats.summary {3, 1, 1000, 2, 4}
    assert(summary.median == 3 and summary.min == 1 and summary.max == 1000 and summary.samples == 5)
    assert(math.abs(summary.noise - 2 / 1.349 / 3) < 1e-12)
    assert(stats.median {4, 1} == 2.5)
    support.assert_equal(stats.summary({7}).median_interval, {7, 7})
  end)

  it("give an interval that holds the true median 99 times in 100, and is not needlessly wide", function()
    math.randomseed(1)
    for _, n in ipairs {8, 20, 100} do
      local misses = 0
      for _ = 1, 2000 do
        local times = {}
        for i = 1, n do
          times[i] = 1 - math.log(1 - math.random()) -- skewed, with median 1 + log 2
        end
        local low, high = table.unpack(stats.summary(times).median_interval)
        misses = misses + ((low > 1 + math.log(2) or high < 1 + math.log(2)) and 1 or 0)
      end
      assert(misses >= 1 and misses <= 30, ("%d misses with %d samples"):format(misses, n))
    end
  end)

  it("cancel a drift that pairs of samples share", function()
    local times, baseline = {}, {}
    for i = 1, 20 do
      times[i], baseline[i] = i, 2 * i
    end
    support.assert_equal({stats.speedup(times, baseline)}, {2, {2, 2}})
  end)
end)
