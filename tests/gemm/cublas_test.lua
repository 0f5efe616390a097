-- What is special to cuBLAS: the search for its fastest algorithm, its emulations, and its workspace.
local cases = require "gemm.cases"
local support = require "support"
local tables = require "gpu.tables"

local WORKSPACE = 32 << 20

describe("cublas", function()
  it('takes precision "split" only on the GPUs that have an emulation', function()
    support.needs_compiler()
    local function split_on(arch)
      return support.is_supported(support.plan, arch, function()
        gpu.gemm(gpu.empty {64, 64}, gpu.empty {64, 64}, {impl = "cublas", precision = "split"})
      end)
    end
    assert(split_on "sm_100")
    support.assert_contains(select(2, split_on "sm_90a"), 'no precision "split" for f32 on sm_90')
  end)
end)

describe("cublas with fp8", function()
  it("says what it cannot take", function()
    support.needs_compiler()
    local function refusal(arch, b_by_rows, scales)
      return select(2, support.is_supported(support.plan, arch, function()
        local a = gpu.empty({256, 256}, {dtype = "e4m3"})
        gpu.gemm(a, b_by_rows and a or a:t(), {impl = "cublas", scale_a = scales and gpu.empty(scales[1]),
          scale_b = scales and gpu.empty(scales[2])})
      end))
    end
    support.assert_contains(refusal "sm_80", "fp8 from sm_89 on")
    support.assert_contains(refusal("sm_90a", true), "k to be contiguous in both")
    support.assert_contains(refusal("sm_89", false, {{256}, {256}}), "only on sm_90")
    support.assert_contains(refusal("sm_90a", false, {{256}, {1}}), "both scales to be for")
    support.assert_contains(refusal("sm_90a", false, {{256, 2}, {2, 256}}), "contiguous along m")
    support.assert_contains(refusal("sm_90a", false, {{2, 2}, {2, 256}}), "padded to a multiple of 4")
  end)

  it("finds k contiguous in a single column", function()
    support.needs_compiler()
    local _, why = support.is_supported(support.plan, "sm_90a", function()
      local a = gpu.empty({256, 256}, {dtype = "e4m3"})
      gpu.gemm(a, a:narrow(1, 1, 1):t(), {impl = "cublas"})
    end)
    support.assert_contains(why, "rows of an fp8 product to start at multiples of 16 bytes")
  end)

  it("takes one row's scale as a row's, and one block of k as a block", function()
    support.needs_compiler()
    local function multiply(m, k, scale_b)
      local a, b = gpu.empty({m, k}, {dtype = "e4m3"}), gpu.empty({256, k}, {dtype = "e4m3"})
      gpu.gemm(a, b:t(), {impl = "cublas", scale_a = gpu.empty {m, 1}, scale_b = scale_b})
    end
    for _, fn in ipairs {
      function() multiply(1, 256, gpu.empty {256}) end,
      function() multiply(256, 128, gpu.empty({2, 4}):narrow(2, 1, 1):t()) end,
    } do
      local _, why = support.is_supported(support.plan, "sm_90a", fn)
      assert(not tostring(why):find "cuBLAS needs", why)
    end
  end)
end)

describe("cublas with fp8 on Hopper", function()
  support.needs_hopper()

  local function case_of(fields)
    return tables.merge({256, 384, 512, dtype = "e4m3", b = "columns"}, fields)
  end

  it("gives each out_dtype, from either format", function()
    cases.check("cublas", case_of {alpha = 2, beta = 1, out_dtype = "f32", batch = 2})
    cases.check("cublas", case_of {b_dtype = "e5m2", out_dtype = "f16"})
    cases.check("cublas", case_of {dtype = "e5m2", b_dtype = "e4m3", out = "columns"})
  end)

  for _, scales in ipairs {
    {scale_a = "tensor", scale_b = "tensor"},
    {scale_a = "lines", scale_b = "lines"},
    {scale_a = "line_blocks", scale_b = "line_blocks", scale_a_layout = "columns"},
    {scale_a = "line_blocks", scale_b = "square_blocks", scale_a_layout = "columns",
      scale_b_layout = "columns"},
    {scale_a = "square_blocks", scale_b = "line_blocks"},
  } do
    it(("takes scales for %s and %s"):format(scales.scale_a, scales.scale_b), function()
      cases.check("cublas", case_of(scales))
    end)
  end
end)

describe("cublas's search", function()
  support.needs_gpu()

  it("adds to out once, at any alignment", function()
    for _, dtype in ipairs {"bf16", "f32", "f64"} do
      for _, layout in ipairs {"rows", "shifted", "interleaved"} do
        cases.check("cublas", {72, 136, 24, batch = 2, dtype = dtype, beta = 2, a = layout, out = layout})
      end
    end
  end)

  it("keeps the partial sums of a long, thin product in f32", function()
    for _, dtype in ipairs {"f16", "bf16"} do
      local a, b = gpu.randn({64, 32768}, {dtype = dtype}), gpu.randn({32768, 64}, {dtype = dtype})
      gpu.assert_close(gpu.gemm(a, b, {impl = "cublas"}), gpu.reference.gemm(a, b))
    end
  end)

  it("scales integers, after a search that did not", function()
    for _, scales in ipairs {{1, 1}, {3, -2}} do
      cases.check("cublas", {128, 128, 128, dtype = "i8", b = "columns", alpha = scales[1], beta = scales[2]})
    end
  end)

  it("is left out of a graph, whose calls share one workspace", function()
    local a, out = gpu.randn {136, 136}, gpu.zeros {136, 136}
    collectgarbage()
    local before = gpu.memory().used
    local graph <close> = gpu.graph(function()
      for _ = 1, 50 do
        gpu.gemm(a, a, {out = out, impl = "cublas"})
      end
    end)
    support.assert_equal(gpu.memory().used - before, WORKSPACE)
    graph:launch()
    gpu.assert_close(out, gpu.reference.gemm(a, a))
  end)

  it("leaves no memory in use", function()
    local a, out = gpu.randn {152, 152}, gpu.zeros {152, 152}
    collectgarbage()
    local before = gpu.memory().used
    gpu.gemm(a, a, {out = out, beta = 1, impl = "cublas"})
    support.assert_equal(gpu.memory().used, before)
  end)
end)
