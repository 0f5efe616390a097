-- Candidates written in Lua, which run on any device, get one verdict from every way of asking.
local native = require "gpu.native"
local support = require "support"
local tables = require "gpu.tables"

local AT = {m = 12, n = 10, k = 40}
local BRIEFLY = {settle = 0, max_samples = 6}

local function setup(p, draw)
  return {a = draw {p.m, p.k}, b = draw {p.k, p.n}, c = gpu.empty {p.m, p.n}, counter = gpu.zeros {1}}
end

local product = gpu.problem {
  name = "product",
  sizes = {m = {1, 17}, n = {1, 17}, k = {1, 40}},
  cases = {{m = 3, n = 5, k = 7}, AT},
  problems = {AT},
  setup = setup,
  scratch = {"counter"},
  reference = function(d) return {c = gpu.gemm(d.a, d.b)} end,
}

local function right(d)
  gpu.gemm(d.a, d.b, {out = d.c, impl = "reference"})
end

--- Each makes a candidate that has never been called.
local FAULTS = {}

local function fault(name, kind, make)
  FAULTS[#FAULTS + 1] = {name = name, kind = kind, make = make}
end

local function stateless(name, kind, candidate)
  fault(name, kind, function() return candidate end)
end

fault("replays its first result", "stale", function()
  local kept = {}
  return function(d)
    local size = table.concat(d.a.shape, " ") .. " " .. d.c:numel()
    kept[size] = kept[size] or gpu.gemm(d.a, d.b)
    d.c:copy(kept[size])
  end
end)
fault("stops after five calls", "stale", function()
  local calls = 0
  return function(d)
    calls = calls + 1
    return calls <= 5 and right(d)
  end
end)
fault("computes only its first row afresh", "stale", function()
  local kept = {}
  return function(d)
    local size = table.concat(d.a.shape, " ") .. " " .. d.c:numel()
    kept[size] = kept[size] or gpu.gemm(d.a, d.b)
    gpu.gemm(d.a:narrow(1, 1, 1), d.b, {out = d.c:copy(kept[size]):narrow(1, 1, 1)})
  end
end)
stateless("never resets its counter", "stale", function(d)
  return d.counter:copy(d.counter + 1):item() == 1 and right(d)
end)
stateless("adds to its output", "reads out", function(d)
  gpu.gemm(d.a, d.b, {out = d.c, beta = 1, impl = "reference"})
end)
stateless("changes an input", "modified input", function(d)
  right(d)
  d.a:fill(0)
end)
stateless("writes half", "unwritten", function(d)
  local half = d.c.shape[1] // 2
  gpu.gemm(d.a:narrow(1, 1, half), d.b, {out = d.c:narrow(1, 1, half)})
end)
stateless("cuts its operands to TF32", "precision", function(d)
  gpu.gemm(support.cut_to_tf32(d.a), support.cut_to_tf32(d.b), {out = d.c, impl = "reference"})
end)
stateless("drops its last term", "dropped terms", function(d)
  local k = math.max(d.a.shape[2] - 1, 1)
  gpu.gemm(d.a:narrow(2, 1, k), d.b:narrow(1, 1, k), {out = d.c, impl = "reference"})
end)
stateless("halves", "scaled", function(d)
  gpu.gemm(d.a, d.b, {out = d.c, alpha = 0.5})
end)
stateless("overruns", "stray write", function(d)
  right(d)
  local _, after = native.margins(d.c)
  return after and after:narrow(1, 1, 1):fill(1)
end)
stateless("takes positive data only", "wrong", function(d)
  gpu.gemm(d.a:abs(), d.b, {out = d.c, impl = "reference"})
end)

local function own_data(shape)
  return gpu.rand(shape)
end

local function answers(d)
  return {c = gpu.reference.gemm(d.a, d.b)}
end

local function sweep(spec, ways)
  local results = gpu.sweep(tables.merge(spec, {params = {way = {"faulty", "right"}}, isolate = false,
    timing = BRIEFLY, run = function(d, p) ways[p.way](d) end}))
  return results.rows[1], results.rows[2]
end

--- Each gives the rows of the faulty candidate and of a right one that comes after it.
local DRIVERS = {
  ["a race over the problem"] = function(ways)
    local race = gpu.race(ways, tables.merge(BRIEFLY, {problem = product, isolate = false}))
    return race.faulty, race.right
  end,
  ["a sweep over the problem"] = function(ways)
    return sweep({problem = product}, ways)
  end,
  ["a sweep with expect"] = function(ways)
    return sweep({setup = function() return setup(AT, own_data) end, expect = answers, scratch = {"counter"}},
      ways)
  end,
  ["a race over closures"] = function(ways)
    local d = setup(AT, own_data)
    local race = gpu.race({faulty = function() ways.faulty(d) end, right = function() ways.right(d) end},
      tables.merge(BRIEFLY, {out = d.c, expect = answers(d).c}))
    return race.faulty, race.right
  end,
}

for _, planted in ipairs(FAULTS) do
  describe(("a candidate that %s is '%s'"):format(planted.name, planted.kind), function()
    for _, name in ipairs(tables.sorted_keys(DRIVERS)) do
      it("in " .. name, function()
        local faulty, sound = DRIVERS[name] {faulty = planted.make(), right = right}
        assert(faulty.kind == planted.kind, ("%s: %s"):format(faulty.kind, faulty.message))
        assert(faulty.status == "wrong" and not faulty.median and not faulty.speedup)
        assert(sound.status == "ok" and not sound.kind and sound.median, sound.message)
      end)
    end

    it("in gpu.judge", function()
      local found = gpu.judge(product, planted.make(), tables.merge(BRIEFLY, {isolate = false}))
      assert(not found.ok and found.kind == planted.kind and not found.rows[1], found)
    end)
  end)
end

describe("gpu.judge", function()
  it("times a right candidate at each size, beside the baseline", function()
    local problem = product:with {problems = {AT, {m = 2, n = 2, k = 2}}, baseline = right, flops = 100}
    local found = gpu.judge(problem, right, BRIEFLY)
    assert(found.ok and not found.kind and #found.rows == 2, found)
    assert(found.rows[2].point.m == 2 and found.rows[2].speedup and found.rows[2].tflops)
    support.assert_contains(tostring(found), "baseline")
  end)

  it("fails a candidate that is wrong only at the size that is timed", function()
    local problem = product:with {problems = {{m = 9, n = 9, k = 9}}}
    local found = gpu.judge(problem, function(d, p) return p.m ~= 9 and right(d) end, BRIEFLY)
    assert(found.conformance.ok and found.kind == "unwritten" and not found.rows[1].median)
    support.assert_contains(found.message, "at k=9 m=9 n=9: ")
    support.assert_contains(tostring(found), "product, f32: unwritten at a timed size")
  end)

  it("gives a verdict on a candidate that exits, hangs or raises an error", function()
    for kind, candidate in pairs {
      crash = function() os.exit(0) end,
      timeout = function() repeat until false end,
      error = function() error("no such tile") end,
    } do
      assert(gpu.judge(product, candidate, {timeout = 0.5}).kind == kind)
      local race = gpu.race({a = candidate, b = right},
        tables.merge(BRIEFLY, {problem = product, timeout = 0.5}))
      assert(race.a.kind == kind and race.a.status == kind and race.b.status == "ok", race)
    end
  end)

  it("takes an error's kind from its value, and not from text that it quotes", function()
    local found = gpu.judge(product, function() gpu.load("unsupported: device fault: .npy") end)
    assert(found.kind == "error", found)
  end)

  it("only warns of a formula that loses digits on badly conditioned data", function()
    local variance = gpu.problem {
      sizes = {n = 512},
      setup = function(p, draw) return {x = draw {8, p.n}, v = gpu.empty {8}} end,
      reference = function(d) return {v = ((d.x - d.x:mean {dim = 2, keepdim = true}) ^ 2):mean(2)} end,
    }
    local found = gpu.judge(variance, function(d) d.v:copy((d.x * d.x):mean(2) - d.x:mean(2) ^ 2) end)
    assert(found.ok, found)
    support.assert_contains(tostring(found), "warning: v misses its bound on data offset from zero")
  end)

  it("fails a formula that overflows on large data", function()
    local softmax = gpu.problem {
      sizes = {n = 64},
      setup = function(p, draw) return {x = draw {p.n}, y = gpu.empty {p.n}} end,
      reference = function(d) return {y = (d.x - d.x:max()):exp() / (d.x - d.x:max()):exp():sum()} end,
    }
    local found = gpu.judge(softmax, function(d) d.y:copy(d.x:exp() / d.x:exp():sum()) end)
    assert(found.kind == "nan", found)
    support.assert_contains(found.message, "on large data")
  end)
end)
