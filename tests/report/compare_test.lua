local fake = require "fake_timing"
local made = require "report.made"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local function outcomes(old, new, opts)
  local ok, comparison = gpu.compare(old, new, opts)
  local list = {}
  for i, change in ipairs(comparison.changes) do
    list[i] = change.outcome
  end
  return {ok, table.concat(list, " ")}
end

describe("gpu.compare", function()
  it("fails on a slowdown beyond the threshold", function()
    local old, new = made.run {1, 1, 1}, made.run {1.029, 1.05, 0.9}
    equal(outcomes(old, new), {false, "same slower faster"})
    equal(outcomes(old, new, {threshold = 6}), {true, "same same faster"})
    equal(outcomes(old, new, {threshold = 0}), {false, "slower slower faster"})
  end)

  it("passes a slowdown that the noise of either run explains", function()
    local steady, noisy = made.run {1}, made.run({1.1}, {median_interval = {1, 1.2}})
    equal(outcomes(steady, noisy), {true, "unsure"})
    equal(outcomes(noisy, made.run {1.2}), {true, "unsure"})
    equal(outcomes(noisy, made.run {1.21}), {false, "slower"})
  end)

  it("trusts the range of a few samples less", function()
    local few = {samples = 3}
    equal(outcomes(made.run({1}, few), made.run({1.05}, few)), {true, "unsure"})
    equal(outcomes(made.run({1}, few), made.run({1.07}, few)), {false, "slower"})
    equal(outcomes(made.run {1}, made.run({1.1}, {samples = 1})), {true, "unsure"})
  end)

  it("does not trust a microsecond in the span of one call on a GPU", function()
    equal(outcomes(made.run {10e-6, 10e-6}, made.run {10.6e-6, 11.2e-6}), {false, "unsure slower"})
    local batched = {repeats = 100}
    equal(outcomes(made.run({10e-6}, batched), made.run({10.6e-6}, batched)), {false, "slower"})
  end)

  it("takes the fastest of several runs, and any failure among the new ones", function()
    local old = {made.run {1.06, 1, 1, "crash"}, made.run {1, 1.06, 1, 1}}
    local new = {made.run {1.06, 1.06, 1, 2}, made.run {1.06, 1, "wrong", 2}, made.run {1.06, 1.06, 1, 2}}
    equal(outcomes(old, new), {false, "slower same failed slower"})
    local text = tostring(select(2, gpu.compare(made.run {1}, {made.run {1}, made.run {8}})))
    contains(text, "warning: the runs of k differ by over 25%")
    contains(text, "ok: 1 same (median, threshold 3%, the fastest of up to 2 runs)")
  end)

  it("fails on a row that was ok and now fails or is missing, and on no other", function()
    local old = made.run {1, 1, "crash", "wrong"}
    equal(outcomes(old, made.run {1, "wrong", "crash", "wrong"}), {false, "same failed skipped skipped"})
    equal(outcomes(old, made.run {1, "unsupported"}), {false, "same failed skipped skipped"})
    equal(outcomes(old, made.run {1}), {false, "same missing skipped skipped"})
    equal(outcomes(old, made.run {1, 1, 1, "error", 1}), {true, "same same fixed skipped new"})
  end)

  it("fails when there was nothing to compare", function()
    equal(outcomes(made.run {"error"}, made.run {1}), {false, "fixed"})
    local ok, comparison = gpu.compare(made.run {1}, made.run {1}, {metric = "speedup"})
    assert(not ok)
    contains(tostring(comparison), "no speedup to compare")
  end)

  it("matches rows by name and point, in any order and however a number is written", function()
    local function sweep(name, xs, mode)
      local rows = {}
      for i, x in ipairs(xs) do
        rows[i] = made.row({x = x}, x * #name)
      end
      return made.sweep(rows, {name = name, mode = mode})
    end
    local old = made.file(sweep("a", {1, 2}), sweep("bb", {1}))
    equal(outcomes(old, made.file(sweep("bb", {1}), sweep("a", {2.0, 1}))), {true, "same same same"})
    local twice = made.file(sweep("a", {1}), sweep("a", {1}, "hot"))
    gpu.assert_error(function() gpu.compare(old, twice) end, "the new results have 'a' both on Test GPU")
  end)

  it("by speedup forgives a slower machine, and says that it is another", function()
    local function run(point, baseline, name)
      local speedup = baseline ~= "crash" and baseline / point or nil
      local rows = {made.row({x = 1}, point, {speedup = speedup}), made.row({}, baseline, {baseline = true})}
      local machine = {name = name, version = "0.1.0", libraries = {}, environment = {}}
      return made.file(made.sweep(rows, {machine = machine}))
    end
    local old, by_speedup = run(1, 2, "fast"), {metric = "speedup"}
    equal(outcomes(old, run(2, 4, "slow")), {false, "slower slower"})
    equal(outcomes(old, run(2, 4, "slow"), by_speedup), {true, "same skipped"})
    equal(outcomes(old, run(2.1, 4, "slow"), by_speedup), {false, "slower skipped"})
    equal(outcomes(old, run(2, "crash", "slow"), by_speedup), {false, "missing failed"})
    contains(tostring(select(2, gpu.compare(old, run(1, 2, "slow")))), "warning: the old run was on fast")
  end)

  describe("on simulated timings", function()
    fake.install()

    it("keeps a race's old baseline when another candidate has become the slowest", function()
      local old = gpu.race {a = fake.work(1e-3), b = fake.work(2e-3)}
      local new = gpu.race {a = fake.work(4e-3), b = fake.work(2e-3)}
      local _, comparison = gpu.compare(old, new, {metric = "speedup"})
      assert(comparison.changes[1].label == "a" and fake.near(comparison.changes[1].change, 3))
    end)

    it("raises no false alarm however noisy the samples, and catches 5% in quiet ones", function()
      local function run(seconds, noise, samples)
        return gpu.bench(fake.work(seconds, noise), {min_samples = samples, max_samples = samples})
      end
      for _ = 1, 40 do
        for _, samples in ipairs {3, 5, 12} do
          assert(gpu.compare(run(1e-3, 0.1, samples), run(1e-3, 0.1, samples)))
        end
        assert(not gpu.compare(run(1e-3, 0.01, 20), run(1.05e-3, 0.01, 20)))
      end
    end)
  end)
end)

describe("gpulua compare", function()
  it("lists what changed, and exits with 1 on a regression", function()
    local old, new = made.run {1e-3, 1e-3, 1e-3}, made.run {1e-3, 1.25e-3, "wrong"}
    local result = support.gpulua {"compare", old, new}
    equal({result.code, result.stderr}, {1, ""})
    equal(result.stdout, table.concat({
      "outcome  name  point      old      new    cost  noise",
      "failed   k     x=3    1.00 ms    wrong                 it went wrong",
      "slower   k     x=2    1.00 ms  1.25 ms  +25.0%   1.0%",
      "FAIL: 1 failed, 1 slower, 1 same (median, threshold 3%)\n",
    }, "\n"))
    result = support.gpulua {"compare", old, made.run {1e-3, 1e-3, 1.25e-3}, "--threshold", "30"}
    equal({result.code, result.stdout}, {0, "ok: 3 same (median, threshold 30%)\n"})
  end)

  it("explains wrong usage and unreadable files", function()
    local file = made.run {1}
    for _, case in ipairs {
      {2, "expected OLD and NEW", file},
      {2, "must be 'median' or 'speedup'", file, file, "--metric", "mean"},
      {2, "must be at least 0", file, file, "--threshold=-1"},
      {1, "absent.json: No such file", file, "absent.json"},
    } do
      local result = support.gpulua {"compare", table.unpack(case, 3)}
      equal({result.code, result.stdout}, {case[1], ""})
      contains(result.stderr, case[2])
    end
  end)
end)
