-- Checks of results that are worked on in pieces.
local boxes = require "gpu.check.boxes"
local diagnose = require "gpu.check.diagnose"
local support = require "support"

local MIB = 1 << 20

--- A result of ones, with zeros in the regions.
local function spoiled(shape, ...)
  local got = gpu.ones(shape)
  for _, region in ipairs {...} do
    got[region] = 0
  end
  return got
end

describe("a failure that is explained in pieces", function()
  local PIECE = boxes.PIECE
  after_each(function() boxes.PIECE = PIECE end)

  for name, got in pairs {
    cross = spoiled({100, 200}, {{97, 100}, {}}, {{}, {193, 200}}),
    ["cross with a stray"] = spoiled({100, 200}, {{97, 100}, {}}, {{}, {193, 200}}, {50, 50}),
    tile = spoiled({3, 70, 130}, {2, {9, 16}, {9, 20}}),
    wide = spoiled({3, 70001}, {1, {300, 9000}}, {3, {8000, 9100}}),
    tall = spoiled({70001, 3}, {{300, 9000}, 1}, {20000, 3}),
    stacked = spoiled({40, 30, 4, 5}, {{5, 9}, {}, 2, {2, 3}}),
    ["whole matrices"] = spoiled({4, 30, 30}, {2, {}, {}}),
  } do
    it("reads as it does in one: " .. name, function()
      local _, whole = gpu.check(got, 1)
      boxes.PIECE = 256
      local _, pieces = gpu.check(got, 1)
      assert(not whole.ok)
      support.assert_equal({tostring(pieces), diagnose.where(got:eq(0))}, {tostring(whole), whole.where})
    end)
  end
end)

describe("the memory that a check takes", function()
  -- The peak cannot be reset, so each size has a process of its own.
  local SCRIPT = [[
    local t, same = gpu.ones({%d, %d}, {dtype = "f16"}), gpu.ones({%d, %d}, {dtype = "f16"})
    local before = gpu.memory().used
    assert(gpu.check(t, 1) and gpu.check(t, same))
    local passing = gpu.memory().peak - before
    t[{-1, {-8, -1}}] = 3
    local _, report = gpu.check(t, same)
    assert(select(2, gpu.check(t, 1)).where == report.where)
    print(passing, gpu.memory().peak - before, report.count, report.worst.index[1], report.where)
  ]]

  local function measure(device, rows, columns)
    local run = support.gpulua {"--device", device, "-e", SCRIPT:format(rows, columns, rows, columns)}
    assert(run.code == 0, run.stderr)
    local passing, failing, rest = run.stdout:match("^(%d+)\t(%d+)\t(.*)\n")
    local where = ("row %d, columns %d-%d only"):format(rows, columns - 7, columns)
    support.assert_equal(rest, ("8\t%d\t%s"):format(rows, where))
    assert(tonumber(passing) < MIB, passing)
    return tonumber(failing)
  end

  it("does not grow with the result", function()
    local smaller, larger = measure("cpu", 1024, 4096), measure("cpu", 3072, 4096)
    assert(larger < smaller + MIB and larger < 32 * MIB, ("%d, then %d"):format(smaller, larger))
  end)

  it("is small for 8 GiB of f16", function()
    support.needs_gpu()
    if gpu.memory().free < 18 << 30 then
      pending("needs 18 GiB of free memory")
    end
    local failing = measure(gpu.device(), 65537, 65536)
    assert(failing < 64 * MIB, failing)
  end)

  it("lets an answer on another device cross in pieces", function()
    support.needs_gpu()
    local want = gpu.rand({3, 3001, 2000}, {device = "cpu"})
    local got = want:to(gpu.device())
    assert(gpu.check(got, want) and gpu.check(want, got))
    assert(gpu.check(got:t(), gpu.approx(want:t(), {atol = 0})))
    got[{3, 3000, {5, 6}}], got[{3, 3000, 6}] = 7, 8
    for _, pair in ipairs {{got, want}, {want, got}} do
      local _, report = gpu.check(table.unpack(pair))
      support.assert_equal({report.count, report.worst.index}, {2, {3, 3000, 6}})
      support.assert_equal(report.where, "batch item 3, row 3000, columns 5-6 only")
    end
  end)
end)
