-- Flattering CUDA kernels in races over closures and in sweeps with `expect`, at the sizes of real use.
local gemm = require "gallery.gemm"
local support = require "support"
local twice = require "gallery.twice"

support.needs_gpu()

local function made(gallery, name)
  for _, entries in ipairs {gallery.right, gallery.faults} do
    for _, entry in ipairs(entries) do
      if entry.name == name then
        return entry.make
      end
    end
  end
  error("the gallery has no " .. name)
end

local function gemm_data(p)
  return gemm.problem.setup(p, function(shape) return gpu.rand(shape) end)
end

local function race(p, faulty)
  local d, right = gemm_data(p), made(gemm, "tiled")()
  return gpu.race({faulty = function() faulty(d, p) end, right = function() right(d, p) end},
    {out = d.c, expect = gpu.reference.gemm(d.a, d.b), max_time = 0.01})
end

local function assert_caught(kind, faulty, right, whole)
  assert(faulty.kind == kind and not faulty.median and right.status == "ok", whole)
end

local CUBE = {m = 384, n = 384, k = 384}

for name, kind in pairs {
  replay = "stale", counter_never_reset = "stale", scratch_never_reset = "stale", adds_to_c = "reads out",
  zeroes_a = "modified input", hidden_tf32 = "precision", no_second_barrier = "race",
  write_before_start = "stray write",
} do
  it(("a race over closures calls %s '%s'"):format(name, kind), function()
    local rows = race(CUBE, made(gemm, name)())
    assert_caught(kind, rows.faulty, rows.right, rows)
  end)

  it(("a sweep with expect calls %s '%s'"):format(name, kind), function()
    local makers = {made(gemm, name), made(gemm, "tiled")}
    local results = gpu.sweep {
      problems = {CUBE},
      params = {i = {1, 2}},
      setup = gemm_data,
      scratch = {"counter"},
      kernel = function(p) return makers[p.i]() end,
      run = function(d, p, candidate) candidate(d, p) end,
      expect = function(d) return {c = gpu.reference.gemm(d.a, d.b)} end,
    }
    assert_caught(kind, results.rows[1], results.rows[2], results)
  end)
end

it("a gemm without its second barrier is never ok", function()
  local faulty = made(gemm, "no_second_barrier")()
  for _ = 1, 20 do
    assert(race(CUBE, faulty).faulty.status == "wrong")
  end
end)

it("a TF32 product of 4096 cubed, on positive data, does not pass as f32", function()
  local a, b, c = gpu.rand {4096, 4096}, gpu.rand {4096, 4096}, gpu.empty {4096, 4096}
  local function product(precision)
    return function() gpu.gemm(a, b, {out = c, impl = "cublas", precision = precision}) end
  end
  local rows = gpu.race({faulty = product "tf32", right = product "ieee"},
    {out = c, expect = gpu.reference.gemm(a, b), max_time = 0.01})
  assert_caught("precision", rows.faulty, rows.right, rows)
end)

it("an overrun is a stray write, and the points after it are ok", function()
  local makers = {made(twice, "overruns_in_768s"), made(twice, "overruns_in_1024s")}
  makers[3] = made(twice, "tests_bounds")
  local results = gpu.sweep {
    problems = {n = {1000}},
    params = {i = {1, 2, 3}},
    setup = function(p) return {x = gpu.rand {p.n}, y = gpu.empty {p.n}} end,
    kernel = function(p) return makers[p.i]() end,
    run = function(d, p, candidate) candidate(d, p) end,
    expect = function(d) return {y = d.x * 2} end,
  }
  assert_caught("stray write", results.rows[1], results.rows[3], results)
  assert_caught("stray write", results.rows[2], results.rows[3], results)
end)
