local fake = require "fake_timing"
local support = require "support"
local tables = require "gpu.tables"

describe("gpu.race", function()
  fake.install()

  it("gives each entrant its time, speedup and interval, and says that nothing was checked", function()
    local entrants = {mine = fake.work(1e-3), theirs = fake.work(2e-3)}
    local race = gpu.race(entrants, {baseline = "theirs", flops = 1e9})
    assert(fake.near(race.mine.median, 1e-3) and fake.near(race.mine.tflops, 1))
    assert(fake.near(race.mine.speedup, 2) and race.theirs.speedup == 1)
    assert(race.mine.interval[1] <= race.mine.speedup and race.mine.speedup <= race.mine.interval[2])
    assert(tostring(race):find("unchecked.*mine.*2%.00x.*theirs.*baseline"), tostring(race))
    support.assert_equal(tables.sorted_keys(race), {"mine", "theirs"})
  end)

  it("poisons an entrant's own output, and fails one that is right only once", function()
    local calls = 0
    local race = gpu.race({
      idle = function()
        gpu.ones({1000}):free()
        return gpu.empty {1000}
      end,
      once = function()
        calls = calls + 1
        fake.spend(1e-3)
        return gpu.full({1000}, calls)
      end,
    }, {expect = 1})
    support.assert_contains(race.idle.message, "never written")
    assert(race.once.kind == "stale" and not race.once.median, race.once.message)
  end)

  it("compares with the slowest unless told otherwise", function()
    local race = gpu.race {a = fake.work(1e-3), b = fake.work(3e-3), c = fake.work(2e-3)}
    assert(race.b.baseline and fake.near(race.a.speedup, 3))
  end)

  it("gives every entrant every place, and each rival as the one before", function()
    local order, entrants = {}, {}
    for _, name in ipairs {"a", "b", "c"} do
      entrants[name] = function()
        order[#order + 1] = fake.timing and name or nil
        fake.spend(1e-3)
      end
    end
    gpu.race(entrants, {max_samples = 6})
    assert(table.concat(order, "", #order - 17) == "abc" .. "bca" .. "cab" .. "acb" .. "bac" .. "cba")
  end)

  it("is fair on a card that slows down as it goes", function()
    local function work()
      fake.spend(1e-3 * (1 + 2 * fake.now))
    end
    local race = gpu.race({a = work, b = work}, {baseline = "a"})
    assert(race.b.max > 1.05 * race.b.min and fake.near(race.b.speedup, 1, 0.005))
  end)

  it("brings an entrant's data back into the cache before a hot sample", function()
    local cached
    local function work(name)
      return function()
        fake.spend(cached == name and 1e-3 or 2e-3)
        cached = name
      end
    end
    local race = gpu.race({a = work "a", b = work "b"}, {mode = "hot"})
    assert(fake.near(race.a.max, 1e-3) and fake.near(race.b.max, 1e-3))
  end)

  it("always sees a 5% slowdown through 2% noise, and seldom sees one that is not there", function()
    local false_alarms = 0
    for _ = 1, 100 do
      local entrants = {old = fake.work(1e-3, 0.02), same = fake.work(1e-3, 0.02)}
      entrants.slow = fake.work(1.05e-3, 0.02)
      local race = gpu.race(entrants, {baseline = "old", max_time = 0.05})
      assert(race.slow.interval[2] < 1)
      false_alarms = false_alarms + ((race.same.interval[2] < 1 or race.same.interval[1] > 1) and 1 or 0)
    end
    assert(false_alarms <= 3, false_alarms)
  end)

  describe("with an answer", function()
    local function filler(t, value)
      return function()
        t:fill(value)
        fake.spend(1e-3)
      end
    end

    it("times only the right entrants, though `out` starts with the answer in it", function()
      local out = gpu.ones {4}
      local entrants = {good = filler(out, 1), off = filler(out, 2), idle = fake.work(1e-6)}
      local race = gpu.race(entrants, {out = out, expect = gpu.ones {4}, baseline = "good"})
      assert(race.good.status == "ok" and race.good.error == 0)
      assert(race.off.status == "wrong" and not race.off.median and not race.off.speedup)
      support.assert_contains(race.idle.message, "never written")
      assert(not tostring(race):find("unchecked"))
      gpu.assert_error(function() race:assert_ok() end, "2 of 3 rows failed")
    end)

    it("checks work in place from the same start", function()
      local x = gpu.tensor {1, 2}
      local race = gpu.race({a = function() x:copy(x * 2) end, b = function() x:copy(x + x) end},
        {out = x, expect = {2, 4}, max_samples = 3})
      race:assert_ok()
    end)

    it("fails an entrant that skips the part of `out` that starts right", function()
      for _, dtype in ipairs {"f32", "f16", "f64"} do
        local out = gpu.tensor({0, 0, 1, 1}, {dtype = dtype})
        local entrants = {whole = filler(out, 1), half = filler(out:narrow(1, 1, 2), 1)}
        for _, expect in ipairs {1, function(got) return (gpu.check(got, 1)) end} do
          out[{{1, 2}}] = 0
          local race = gpu.race(entrants, {out = out, expect = expect, max_samples = 3})
          assert(race.whole.median and not race.whole.check_warning)
          assert(race.half.status == "wrong" and not race.half.median)
          support.assert_contains(race.half.message, "out: never written: elements 3-4 only")
        end
      end
    end)

    it("never gives poison to work in place on indices", function()
      local parents, strays = gpu.tensor({1, 1, 2}, {dtype = "i32"}), 0
      local race = gpu.race({
        jump = function()
          local list = parents:totable()
          for i, parent in ipairs(list) do
            strays, parents[i] = strays + (list[parent] and 0 or 1), list[parent] or 1
          end
        end,
      }, {out = parents, expect = 1, max_samples = 3})
      assert(race.jump.status == "ok" and strays == 0)
    end)

    it("only warns when no entrant writes all of `out`, and not if `reset` fills it", function()
      local out = gpu.zeros {4}
      local entrants, opts = {part = filler(out:narrow(1, 1, 1), 1)}, {out = out, expect = {1, 0, 0, 0}}
      local race = gpu.race(entrants, opts)
      race:assert_ok()
      support.assert_contains(tostring(race), "never written, but zero from the start: elements 2-4 only")
      race = gpu.race(entrants, {out = out:fill(5), expect = {1, 5, 5, 5}})
      support.assert_contains(tostring(race), "never written, but right before the race: elements 2-4 only")
      race = gpu.race(entrants, tables.merge(opts, {reset = function() out:fill(0) end}))
      assert(race.part.status == "ok" and not race.part.check_warning)
    end)

    it("passes work in place that leaves some elements as they were, and times it on no poison", function()
      local x, answer, timed_on_nan = gpu.tensor {-1, 2, -3, 4}, gpu.tensor {0, 2, 0, 4}, false
      local race = gpu.race({
        copy = function() x:copy(answer) end,
        guarded = function() x:copy(gpu.where(x:lt(0), 0, x)) end,
        picky = function() x:copy(assert(x:isfinite():min():item() and answer)) end,
        select = function()
          timed_on_nan = timed_on_nan or fake.timing and x:isnan():max():item()
          x:copy(gpu.where(x:gt(0), x, 0))
        end,
      }, {out = x, expect = answer, max_samples = 3})
      for name, row in pairs(race) do
        assert(row.status == "ok" and not row.check_warning, name)
      end
      assert(not timed_on_nan)
    end)

    it("checks several outputs, or what the entrants return", function()
      local out = {x = gpu.zeros {2}, y = gpu.zeros {2}}
      local race = gpu.race({half = filler(out.x, 1)}, {out = out, expect = {x = 1, y = 1}})
      assert(race.half.message:find("^y: "))
      race = gpu.race({good = function() return gpu.ones {2} end, bad = function() return gpu.zeros {2} end},
        {expect = {1, 1}, max_samples = 3})
      assert(race.good.status == "ok" and race.bad.status == "wrong")
    end)

    it("gives no speedups over a wrong baseline", function()
      local out = gpu.zeros {4}
      local race = gpu.race({a = filler(out, 1), b = filler(out, 2)}, {out = out, expect = 1, baseline = "b"})
      assert(race.a.median and not race.a.speedup)
    end)
  end)

  it("marks an unsupported entrant, and raises any other error", function()
    local race = gpu.race {a = fake.work(1e-3), b = function() error("gemm: unsupported: too big") end}
    assert(race.b.status == "unsupported")
    support.assert_contains(tostring(race), "b: unsupported: too big")
    race:assert_ok()
    gpu.assert_error(function() gpu.race {a = function() error("a typo") end} end, "a typo")
  end)

  it("refuses bad arguments", function()
    local work = fake.work(1e-3)
    for message, arguments in pairs {
      ["there are no entrants"] = {{}},
      ["an entrant's name must be a string, got 1"] = {{work}},
      ["entrant 'a' must be a function, got 3"] = {{a = 3}},
      ["cannot be named 'save'"] = {{save = work}},
      ["(did you mean 'cublas'?)"] = {{cublas = work}, {baseline = "cuBLAS"}},
      ["needs option 'out'"] = {{a = work}, {expect = 1}},
      ["out.y must be a tensor, got nil"] = {{a = work}, {out = {}, expect = {y = 1}}},
    } do
      gpu.assert_error(function() gpu.race(table.unpack(arguments)) end, message)
    end
  end)
end)

it("a race poisons an output that holds its answer, though another does not", function()
  local out = {done = gpu.ones {4}, open = gpu.zeros {4}}
  local race = gpu.race({half = function() out.open:fill(1) end}, {out = out, expect = {done = 1, open = 1}})
  assert(race.half.status == "wrong" and race.half.message:find("^done: "), race.half.message)
end)

it("a race names itself when an entrant returns what cannot be checked", function()
  local entrants = {text = function() return "1" end}
  gpu.assert_error(function() gpu.race(entrants, {expect = 1}) end, "race: what an entrant returns must be")
end)
