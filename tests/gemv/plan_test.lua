-- What gemv compiles and launches on GPUs that are only described, so these run on any machine.
local support = require "support"

local function multiply(m, n, by_columns, dtype, impl)
  local a = by_columns and gpu.empty({n, m}, {dtype = dtype}):t() or gpu.empty({m, n}, {dtype = dtype})
  gpu.gemv(a, gpu.empty({n}, {dtype = dtype}), {impl = impl or "tuned"})
end

for _, arch in ipairs {"sm_80", "sm_90a"} do
  describe("for " .. arch, function()
    it("every implementation compiles, with no spill", function()
      support.assert_no_spills(support.plan(arch, function()
        for _, name in ipairs(support.impls("gemv")) do
          multiply(64, 64, true, "f32", name)
        end
      end))
    end)

    it("tuned compiles with its hungriest patches, with no spill", function()
      support.assert_no_spills(support.plan(arch, function()
        for _, dtype in ipairs {"bf16", "f32", "f64"} do
          for _, shape in ipairs {{4096, 4096}, {4097, 4097}, {64, 1 << 20}, {1 << 20, 3}} do
            multiply(shape[1], shape[2], false, dtype)
            multiply(shape[1], shape[2], true, dtype)
          end
        end
      end))
    end)
  end)
end

describe("tuned", function()
  local SMS = 132

  local function launches_of(...)
    local arguments = table.pack(...)
    return support.plan("sm_90a", function() multiply(table.unpack(arguments, 1, arguments.n)) end)
  end

  it("gives nearly every multiprocessor a block, whatever the shape of a large matrix", function()
    for row_bits = 0, 25 do
      for _, by_columns in ipairs {false, true} do
        local grid = launches_of(1 << row_bits, 1 << 25 - row_bits, by_columns)[1].grid
        local blocks = grid[1] * grid[2]
        assert(blocks >= 0.9 * SMS, ("2^%d rows get %d blocks"):format(row_bits, blocks))
      end
    end
  end)

  it("needs a second kernel only when there are few outputs and long sums", function()
    for _, by_columns in ipairs {false, true} do
      assert(#launches_of(100, 100, by_columns) == 1 and #launches_of(8000, 8000, by_columns) == 1)
      support.assert_contains(launches_of(10, 1000000, by_columns)[2].name, "add_parts")
    end
  end)

  it("loads the widest packets that every line allows", function()
    for n, width in pairs {[4096] = 4, [4098] = 2, [4097] = 1} do
      support.assert_contains(launches_of(4096, n)[1].name, ("dot_rows<f32, %d,"):format(width))
    end
  end)

  it("serves the oldest GPUs", function()
    assert(#support.plan("sm_75", function() multiply(3, 100001, false, "bf16") end) == 2)
  end)

  it("says why it cannot lay out some threads", function()
    local function refuses(params, text)
      support.needs_compiler()
      local function multiply_so() multiply(8, 8, false, "f32", gpu.impl("gemv", "tuned", params)) end
      gpu.assert_error(function() gpu.plan(multiply_so) end, "unsupported: " .. text)
    end
    refuses({lanes = 3}, "threads and lanes must be powers of two")
    refuses({threads = 64, lanes = 128}, "threads must be at least 32 and at least lanes")
  end)
end)

it("the ladder says what it cannot take", function()
  support.needs_compiler()
  local function refuses(text, ...)
    local arguments = {...}
    gpu.assert_error(function() gpu.plan(function() multiply(table.unpack(arguments)) end) end, text)
  end
  refuses("unsupported: the ladder takes only f32", 8, 8, true, "f64", "naive")
  refuses("unsupported: this step needs a to be stored by columns", 8, 8, false, "f32", "coalesced")
  refuses("unsupported: constant memory holds 64 KiB", 8, 16385, true, "f32", "constant")
end)
