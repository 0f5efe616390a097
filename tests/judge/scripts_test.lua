-- Races and sweeps that bring their own data, with no problem to read.
local support = require "support"
local tables = require "gpu.tables"

local BRIEFLY = {settle = 0, max_samples = 6}

local function race(entrants, opts)
  return gpu.race(entrants, tables.merge(BRIEFLY, opts))
end

local function assert_plain_ok(row)
  assert(row.status == "ok" and row.median and not row.check_warning, row.message or row.check_warning)
end

describe("a race over closures", function()
  local a, b, c, want
  before_each(function()
    gpu.seed(1)
    a, b, c = gpu.randn {8, 16}, gpu.randn {16, 8}, gpu.empty {8, 8}
    want = gpu.reference.gemm(a, b)
  end)

  local function good()
    return gpu.gemm(a, b, {out = c})
  end

  it("fails an entrant that returns the tensor which its rival has filled", function()
    local function half()
      gpu.gemm(a:narrow(1, 1, 4), b, {out = c:narrow(1, 1, 4)})
      return c
    end
    for _, name in ipairs {"before", "later"} do
      for _, lazy in ipairs {half, function() return c end} do
        local rows = race({good = good, [name] = lazy}, {expect = want})
        assert(rows[name].kind == "unwritten", rows)
        assert_plain_ok(rows.good)
      end
    end
  end)

  it("blames the entrant that spoils an input, and gives the input back", function()
    local original = a:clone()
    for _, name in ipairs {"bad", "worse"} do
      for _, expect in ipairs {want, want.value:to("f32")} do
        local rows = race({good = good, [name] = function() return good(), a:fill(0) end},
          {out = c, expect = expect})
        assert(rows[name].kind == "modified input" and rows.good.status == "ok", rows)
        support.assert_equal(a:totable(), original:totable())
        gpu.assert_close(c, want)
      end
    end
  end)

  it("lets entrants overwrite a workspace, even one that they share", function()
    local workspace = gpu.randn {16, 8}
    local rows = race({
      one = function() gpu.gemm(a, workspace:copy(b), {out = c}) end,
      two = function() gpu.gemm(a, workspace:copy(b * 2), {out = c, alpha = 0.5}) end,
    }, {out = c, expect = want})
    assert_plain_ok(rows.one)
    assert_plain_ok(rows.two)
  end)

  it("passes an entrant whose operand was packed beforehand", function()
    local packed = b:t():contiguous()
    local rows = race({packed = function() gpu.gemm(a, packed:t(), {out = c}) end}, {out = c, expect = want})
    assert_plain_ok(rows.packed)
  end)

  it("passes an entrant that counts on the structure of the data", function()
    local symmetric = gpu.gemm(b:t(), b)
    symmetric:copy(symmetric + symmetric:t())
    local x = gpu.randn {8, 8}
    local rows = race({turned = function() gpu.gemm(symmetric:t(), x, {out = c}) end},
      {out = c, expect = gpu.reference.gemm(symmetric, x)})
    assert_plain_ok(rows.turned)
  end)

  for size, slip in pairs {small = 0.01, large = 100} do
    it(("calls %s errors that vary a race, though the first call has none"):format(size), function()
      local first, calls = a[{1, 1}], 0
      local rows = race({unsteady = function()
        calls = calls + 1
        good()
        c[{3, 3}] = c[{3, 3}] + (a[{1, 1}] == first and 0 or slip * calls)
      end}, {out = c, expect = want})
      assert(rows.unsteady.kind == "race", rows)
    end)
  end

  it("catches a replay against a plain tensor, and says what it could not check", function()
    local kept
    local rows = race({good = good, replay = function()
      local _ = a:sum()
      kept = kept or gpu.gemm(a, b)
      c:copy(kept)
    end}, {out = c, expect = want.value:to("f32")})
    assert(rows.replay.kind == "stale" and rows.good.status == "ok", rows)
    support.assert_contains(table.concat(rows.good.unchecked), "results on other data")
  end)

  it("calls a rate beyond the hardware's peak a failure", function()
    support.needs_gpu()
    local row = race({good = good}, {out = c, expect = want, flops = 1e15}).good
    assert(row.kind == "error" and not row.median)
    support.assert_contains(row.message, "flops")
  end)
end)

describe("an output", function()
  local function positives_only(d)
    d.y:copy(gpu.where(d.x:gt(0), d.x, d.y))
  end

  local function rows_with(make_output)
    local function setup() return {x = gpu.tensor {-1, 2, -3, 4.5}, y = make_output {4}} end
    local function expect(d) return {y = d.x:maximum(0)} end
    local d = setup()
    return race({relu = function() positives_only(d) end}, {out = d.y, expect = expect(d).y}).relu,
      gpu.sweep {params = {i = {1}}, setup = setup, expect = expect, run = positives_only, isolate = false,
        timing = BRIEFLY}.rows[1]
  end

  it("that starts as zeros may be left so, in a race and in a sweep alike", function()
    for _, row in ipairs {rows_with(gpu.zeros)} do
      assert(row.status == "ok", row.message)
      support.assert_contains(row.check_warning, "never written, but zero from the start")
    end
  end)

  it("from gpu.empty must be written", function()
    for _, row in ipairs {rows_with(gpu.empty)} do
      assert(row.kind == "unwritten" and not row.median, row.message)
    end
  end)

  it("must be computed even when it is filled already", function()
    for _, make_output in ipairs {gpu.zeros, gpu.empty} do
      local results = gpu.sweep {
        params = {i = {1}},
        setup = function() return {x = gpu.rand {16} + 1, y = make_output {16}} end,
        expect = function(d) return {y = d.x * 2} end,
        run = function(d) return d.y[1] > 0 or d.y:copy(d.x * 2) end,
        isolate = false,
      }
      assert(results.rows[1].kind == "stale" and not results:best(), results)
    end
  end)
end)
