local native = require "gpu.native"
local support = require "support"

local NAN, INF = 0 / 0, math.huge

local function explanation(got, want)
  local ok, report = gpu.check(got, want)
  assert(not ok and not report.ok, "the check passed")
  return tostring(report), report
end

describe("gpu.check", function()
  it("takes a tensor on any device, a table or a number", function()
    local t = gpu.tensor {{1, 2}, {3, 4}}
    assert(gpu.check(t, t) and gpu.check(t, t:to("cpu")) and gpu.check(t:t(), {{1, 3}, {2, 4}}))
    assert(gpu.check(t:sum(), 10) and gpu.check(gpu.ones {3}, 1) and gpu.check(0.5, 0.5))
    assert(gpu.check(t:gt(2), {{false, false}, {true, true}}) and not gpu.check(t:gt(2), true))
    assert(gpu.check(gpu.empty {0, 3}, gpu.empty {0, 3}) and gpu.check(gpu.empty {0}, {}))
    assert(t:sum():item() == 10) -- nothing of the caller's was freed
  end)

  it("fails on another shape, even one that would broadcast", function()
    support.assert_contains(explanation(gpu.ones {2, 3}, gpu.ones {3}), "result is 2x3 and the answer is 3")
  end)

  it("sets tolerances by the coarser dtype, at any scale", function()
    for dtype, step in pairs {bf16 = 8e-3, f16 = 1e-3, f32 = 1e-6, f64 = 1e-14} do
      for _, scale in ipairs {1e-3, 1, 1e3} do
        local want = gpu.full({3}, scale, {dtype = "f64"})
        assert(gpu.check((want * (1 + step)):to(dtype), want), dtype)
        assert(gpu.check(want * (1 + step), want:to(dtype)), dtype)
        assert(not gpu.check((want * (1 + 500 * step)):to(dtype), want), dtype)
      end
    end
    assert(not gpu.check(gpu.zeros {2}, {1e-20, 2e-20}))
    assert(not gpu.check(gpu.tensor {-1e30, 0.6}, {-1e30, 0.5}))
  end)

  it("holds integers exact, beyond what f64 can tell apart", function()
    for _, dtype in ipairs {"i64", "u64"} do
      local big = gpu.tensor({(1 << 60) + 1}, {dtype = dtype})
      assert(gpu.check(big, {(1 << 60) + 1}) and not gpu.check(big, {1 << 60}))
      assert(not gpu.check(big, gpu.tensor({1 << 60}, {dtype = dtype})))
    end
    assert(not gpu.check(gpu.tensor({math.mininteger}, {dtype = "i64"}), {math.maxinteger}))
    assert(not gpu.check(gpu.tensor({1000000}, {dtype = "i32"}), gpu.tensor {1000001}))
  end)

  it("passes NaN and Inf only where the answer has the same", function()
    local values = {NAN, INF, -INF, 1}
    for i, got in ipairs(values) do
      for j, want in ipairs(values) do
        for _, tolerance in ipairs {{}, {rtol = 0.1}, {atol = INF}} do
          local ok = gpu.check(gpu.tensor {2, got, 3}, gpu.approx({2, want, 3}, tolerance))
          assert(ok == (i == j), ("%s against %s"):format(got, want))
        end
      end
    end
    assert(not gpu.check(gpu.tensor {NAN, 5}, {NAN, 1}))
  end)

  it("passes Inf where the answer overflows the result's dtype", function()
    local got = gpu.tensor({INF, -INF}, {dtype = "f16"})
    assert(gpu.check(got, {7e4, -7e4}) and not gpu.check(got, {6e4, -7e4}) and not gpu.check(got, {7e4, 7e4}))
  end)

  it("judges f64 data alike at any magnitude", function()
    gpu.seed(1)
    local a, b = gpu.randn({24, 256}, {dtype = "f64"}), gpu.randn({256, 24}, {dtype = "f64"})
    local usual = select(2, gpu.check(gpu.gemm(a, b), gpu.reference.gemm(a, b)))
    for _, scale in ipairs {1, 2 ^ 700, 2 ^ -700} do
      local got, want = gpu.gemm(a * scale, b), gpu.reference.gemm(a * scale, b)
      local ok, report = gpu.check(got, want)
      assert(ok and #report.warnings == 0)
      gpu.assert_close({report.error, report.error_limit}, {usual.error, usual.error_limit})
      assert(select(2, explanation(want.value + want.bound * 0.9, want)).kind == "precision")
      support.assert_contains(explanation(got * 2, want), "the answer times 2")
    end
  end)

  it("knows the 2-norm of f64 rows whose squares overflow or underflow", function()
    local rows = gpu.tensor({{3e200, 4e200}, {3, 4}, {3e-200, 4e-200}, {0, 0}}, {dtype = "f64"})
    local want = gpu.reference.norm2(rows, 2)
    assert(gpu.check({5e200, 5, 5e-200, 0}, want))
    assert(select(2, explanation({INF, 5, 0, 0}, want)).count == 2)
  end)

  it("warns when zeros would pass", function()
    local small = gpu.tensor {1e-6, -2e-6}
    local ok, report = gpu.check(small, gpu.approx(small, {atol = 1e-5}))
    assert(ok and #report.warnings == 1)
    support.assert_contains(tostring(report), "warning: all zeros would pass")
    assert(#select(2, gpu.check(small, small)).warnings == 0)
  end)

  it("warns when the whole answer is NaN", function()
    local unfilled = gpu.full({2, 2}, 0 / 0)
    local ok, report = gpu.check(gpu.gemm(unfilled, unfilled), gpu.reference.gemm(unfilled, unfilled))
    assert(ok and report.warnings[1]:find("the whole answer is NaN"))
    assert(#select(2, gpu.check({1, 0 / 0}, {1, 0 / 0})).warnings == 0)
  end)

  it("gives an expectation's blind spot as a warning, if it passes", function()
    local want = gpu.approx({1, 2}, {atol = 0.1})
    want.blind, want.operands = "a sum without its last term would pass", {}
    support.assert_equal(select(2, gpu.check({1, 2}, want)).warnings, {want.blind})
    support.assert_equal(select(2, gpu.check({1, 3}, want)).warnings, {})
  end)

  it("lets any finite value meet an infinite bound, whatever the bound on the norm", function()
    local want = gpu.approx({1, 2}, gpu.tensor {0.1, INF})
    want.norm_bound = 0.05
    assert(gpu.check({1, 1e30}, want) and not gpu.check({1, INF}, want) and not gpu.check({1, NAN}, want))
    assert(select(2, explanation({1.08, 2}, want)).kind == "precision")
  end)

  it("allows a share of the answer's mean, up to its very edge", function()
    local want = gpu.tensor({0, 20}, {dtype = "f64"})
    assert(gpu.check(gpu.tensor {0.9999e-4, 20}, want) and gpu.check(gpu.tensor {0.5e-4, 20}, want))
    local _, report = explanation(gpu.tensor {1.0001e-4, 20.0002}, want)
    assert(report.count == 1 and report.worst.index[1] == 1)
    gpu.assert_close(report.worst.bound, 1e-4)
  end)

  it("does not depend on what gpu.use has selected", function()
    local got, want = gpu.arange(1, 12):view {3, 4}, gpu.ones {3, 4}
    local usual, launches = explanation(got, want), gpu.launches(function() gpu.check(got, want) end)
    for _, name in ipairs {"reference", "tuned"} do
      local defaults = gpu.use {reduce = name}
      local ran, text = pcall(explanation, got, want)
      local launched = ran and gpu.launches(function() gpu.check(got, want) end)
      gpu.use(defaults)
      support.assert_equal({text, launched}, {usual, launches})
    end
  end)

  it("refuses what it cannot compare", function()
    local t = gpu.ones {2}
    gpu.assert_error(function() gpu.check(t) end, "check: the answer must be a tensor, a number or a table")
    gpu.assert_error(function() gpu.check("x", t) end, "check: the result must be")
    gpu.assert_error(function() gpu.check(t, {c = t}) end, "check: the answer must be")
    gpu.assert_error(function() gpu.check(t, t, {atol = 1}) end, "gpu.approx")
  end)
end)

describe("a failed check's report", function()
  local want = gpu.arange(1, 40 * 64):to("f32"):reshape {40, 64}

  local function spoiled(value, ...)
    local got = want:clone()
    for _, region in ipairs {...} do
      got[region] = value
    end
    return explanation(got, want)
  end

  it("gives the count and the worst element", function()
    local got = want:clone()
    got[{2, 3}], got[{7, 5}] = 68, -1
    local text, report = explanation(got, want)
    assert(report.count == 2 and report.total == 2560 and report.worst.got == -1 and report.worst.want == 389)
    support.assert_contains(text, "2 of 2560 elements wrong: rows 2, 7, columns 3, 5 only")
    support.assert_contains(text, "worst at [7, 5]: got -1, expected 389")
    support.assert_contains(explanation(7, 1), "\n  got 7, expected 1")
  end)

  it("says where the errors are", function()
    support.assert_contains(spoiled(-1, {{}, {49, 64}}), ": columns 49-64 only")
    support.assert_contains(spoiled(-1, {40, {}}), ": row 40 only")
    support.assert_contains(spoiled(-1, {{33, 40}, {}}, {{}, {61, 64}}), "rows 33-40 and columns 61-64 only")
    support.assert_contains(spoiled(-1, {{}, {}}), ": everywhere")
    local striped = want:clone()
    striped:view({40, 8, 8})[{{}, {}, 8}] = -1
    support.assert_contains(explanation(striped, want), ": columns 8, 16 ... 64 (every 8) only")
    local batch = gpu.ones {3, 2, 2}
    batch[3] = 0
    support.assert_contains(explanation(batch, 1), ": batch item 3 only")
    local long = gpu.ones {70000}
    long[{{69001, 70000}}] = 2
    support.assert_contains(explanation(long, 1), ": elements 69001-70000 only")
  end)

  it("draws a map, in cells that line up with tiles", function()
    local got = gpu.ones {2, 70, 130}
    got[{1, {9, 16}, {9, 20}}], got[{2, 70, 1}], got[{2, {}, {129, 130}}] = 0, 0, 0
    local text, report = explanation(got, 1)
    local clean = ("."):rep(32)
    support.assert_equal(report.map, {
      "map of 70x130 (a character is 8x4 elements; # is all wrong, + some):",
      " 1 " .. clean .. "#", " 9 ..###" .. clean:sub(6) .. "#", "17 " .. clean .. "#", "25 " .. clean .. "#",
      "33 " .. clean .. "#", "41 " .. clean .. "#", "49 " .. clean .. "#", "57 " .. clean .. "#",
      "65 +" .. clean:sub(2) .. "#",
    })
    support.assert_contains(text, "\n   9 ..###")
    assert(not select(2, spoiled(-1, {{}, {}})).map and not select(2, explanation({1, 2}, {1, 3})).map)
  end)

  it("names the likeliest kind of fault", function()
    local batch, unwritten = want:view {40, 8, 8}, want:clone()
    native.poison(unwritten[1])
    for kind, pair in pairs {
      shape = {batch, want}, unwritten = {unwritten, want}, nan = {want * NAN, want}, scaled = {-want, want},
      transposed = {batch:t(), batch}, wrong = {want + 1, want},
    } do
      support.assert_equal(select(2, explanation(table.unpack(pair))).kind, kind)
    end
    assert(select(2, gpu.check(want, want)).kind == nil)
  end)

  it("counts the unwritten elements, and those that are not finite", function()
    local got = want:clone()
    native.poison(got[1])
    got[{2, 1}], got[{2, 2}], got[{2, 3}] = NAN, -INF, 0
    local _, report = explanation(got, want)
    support.assert_equal({report.count, report.unwritten, report.not_finite}, {67, 64, 66})
    local integers = gpu.zeros({3}, {dtype = "i32"})
    native.poison(integers:narrow(1, 1, 2))
    _, report = explanation(integers, 0)
    support.assert_equal({report.count, report.unwritten, report.not_finite}, {2, 2, 0})
  end)

  it("offers a tolerance that passes, after a near miss of the default", function()
    gpu.seed(1)
    local exact = gpu.randn({64, 64}, {dtype = "f64"})
    local noise = gpu.randn(exact.shape, {dtype = "f64"})
    for dtype, size in pairs {f64 = 1e-9, f32 = 1e-4, f16 = 3e-3, bf16 = 1e-2} do
      for _, wide in ipairs {exact + noise * size, exact * (1 + noise * size)} do
        local text, report = explanation(wide:to(dtype), exact)
        assert(text:match("^[^\n]*\n[^\n]*\n[^\n]*\n  ([^\n]*)") == report.hint, text)
        support.assert_contains(report.hint, "gpu.reference.of")
        local offered = load("return " .. report.hint:match("gpu.approx%(want, (%b{})%)"))()
        assert(offered.rtol < 10 * size and offered.atol < 10 * size, report.hint)
        assert(gpu.check(wide:to(dtype), gpu.approx(exact, offered)))
      end
    end
  end)

  it("offers no tolerance for a real fault, or against a bound that was given", function()
    for _, pair in ipairs {
      {want * 1.03, want}, {want + 500, want}, {want + 1, gpu.approx(want, {atol = 0.5})},
      {want:to("i32") + 1, want},
    } do
      assert(select(2, explanation(table.unpack(pair))).hint == nil)
    end
    for _, junk in ipairs {0, NAN, INF} do
      assert(select(2, spoiled(junk, {20, 1})).hint == nil)
    end
  end)

  it("says what they have in common", function()
    local got = want:clone()
    native.poison(got:narrow(1, 40, 1))
    support.assert_contains(explanation(got, want), "row 40 only; never written")
    support.assert_contains(spoiled(NAN, {1, 1}), "; NaN")
    support.assert_contains(spoiled(0, {1, {}}), "; exactly zero")
    support.assert_contains(explanation(want * 2, want), "the answer times 2")
    local square = want:narrow(2, 1, 40)
    support.assert_contains(explanation(square:t(), square), "equals the transpose")
  end)
end)

describe("gpu.approx", function()
  it("allows atol + rtol * |answer|, and a tolerance that is left out is 0", function()
    local want = gpu.approx({0, 100}, {rtol = 0.01, atol = 0.5})
    assert(gpu.check({0.5, 101.5}, want))
    assert(not gpu.check({0.6, 100}, want) and not gpu.check({0, 102}, want))
    assert(not gpu.check({1e-9, 100}, gpu.approx({0, 100}, {rtol = 0.01})))
  end)

  it("copies the answer", function()
    local t = gpu.ones({2}, {dtype = "f64"})
    local want = gpu.approx(t)
    t:fill(2)
    assert(not gpu.check(t, want))
  end)

  it("takes tensors as tolerances, of any float dtype and device, and broadcasts them", function()
    local answer = gpu.tensor {{0, 10}, {20, 30}}
    for _, dtype in ipairs {"f16", "bf16", "f32", "f64"} do
      local columns = gpu.tensor({0.5, 2}, {dtype = dtype, device = "cpu"})
      support.assert_equal(gpu.approx(answer, columns).bound:totable(), {{0.5, 2}, {0.5, 2}})
      local both = gpu.approx(answer, {rtol = columns:view {2, 1}, atol = columns})
      support.assert_equal(both.bound:totable(), {{0.5, 7}, {40.5, 62}})
    end
    support.assert_equal(gpu.approx({0, 1}, {rtol = gpu.tensor {INF}, atol = 1}).bound:totable(), {1, INF})
    local atol = gpu.tensor({1, 0}, {dtype = "f64"})
    local want = gpu.approx({5, 5}, {atol = atol})
    atol:fill(9)
    assert(gpu.check({6, 5}, want) and not gpu.check({5, 6}, want))
  end)

  it("refuses bad tolerances", function()
    for message, atol in pairs {
      ["atol must be at least 0 everywhere, got -1"] = gpu.tensor {1, -1},
      ["atol must be at least 0 everywhere, got NaN"] = gpu.tensor {NAN, 1},
      ["atol must be a tensor of floats, got i32"] = gpu.ones({2}, {dtype = "i32"}),
      ["atol is 3, which does not broadcast to the answer's 2"] = gpu.ones {3},
    } do
      gpu.assert_error(function() gpu.approx({1, 2}, atol) end, "approx: " .. message)
    end
    gpu.assert_error(function() gpu.approx(1, {rtol = -1}) end, "approx: option 'rtol' must be at least 0")
  end)
end)

describe("gpu.assert_close", function()
  it("raises the report at the caller's line", function()
    assert(gpu.assert_close(gpu.ones {2}, {1, 1}).ok)
    local message = gpu.assert_error(function() gpu.assert_close(gpu.ones {2}, {1, 2}) end)
    assert(message:find("check_test%.lua:%d+: assert_close: 1 of 2 elements wrong"), message)
  end)

  it("warns on stderr when zeros would pass, unless the answer is zero", function()
    local script = "gpu.assert_close(0, 0)\ngpu.assert_close(1e-9, gpu.approx(1e-9, {atol = 1}))"
    local run = support.gpulua {"--device", "cpu", "-e", script}
    assert(run.code == 0)
    assert(run.stderr:find("^[^\n]*:2: assert_close: warning: all zeros[^\n]*\n$"), run.stderr)
  end)
end)
