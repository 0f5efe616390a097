local support = require "support"

local equal = support.assert_equal
local N = gpu.device() == "cpu" and 1000 or 1 << 24

--- Long enough on a GPU for work that did not wait to overtake it.
local function slowly_fill(t, value)
  for step = 30, 0, -1 do
    t:fill(value + step)
  end
end

describe("a stream", function()
  it("passes on arguments, results and errors, and then gives way to the default one", function()
    local stream = gpu.stream()
    equal({stream:run(math.max, 1, 2)}, {2})
    gpu.assert_error(function() stream:run(error, "planted") end, "planted")
    stream:free()
    equal(gpu.ones {3}:sum():item(), 3)
    gpu.assert_error(function() stream:sync() end, "the stream has been freed")
  end)

  it("waits for another's event", function()
    local first, second, done, t = gpu.stream(), gpu.stream(), gpu.event(), gpu.zeros {N}
    first:run(function()
      slowly_fill(t, 1)
      done:record()
    end)
    equal(second:wait(done):run(t.max, t):item(), 1)
  end)

  it("is waited for by work outside any stream", function()
    local stream, t = gpu.stream(), gpu.zeros {N}
    stream:run(slowly_fill, t, 2)
    equal(t:max():item(), 2)
  end)

  it("finishes with a tensor before its memory is used again", function()
    local first, second = gpu.stream(), gpu.stream()
    for _ = 1, 20 do
      local old = gpu.empty {N}
      first:run(slowly_fill, old, 7)
      old:free()
      local new <close> = second:run(gpu.zeros, {N})
      equal(new:max():item(), 0)
    end
  end)
end)

describe("events", function()
  it("measure the seconds between them", function()
    local t, began = gpu.zeros {N}, gpu.clock()
    local start = gpu.event():record()
    slowly_fill(t, 0)
    local seconds = start:elapsed(gpu.event():record())
    assert(seconds > 0 and seconds < gpu.clock() - began)
  end)

  it("must have been recorded", function()
    gpu.assert_error(function() gpu.event():elapsed(gpu.event()) end, "has not been recorded")
  end)
end)

describe("a graph", function()
  it("runs only when launched, on the values of that moment", function()
    local a, c = gpu.ones {4, 4}, gpu.zeros {4, 4}
    local graph = gpu.graph(function() c:copy(c + gpu.gemm(a, a):sum(1)) end)
    equal(c:max():item(), 0)
    graph:launch()
    a:fill(2)
    graph:launch()
    equal(c[{4, 4}], 16 + 64)
  end)

  it("keeps the memory that it uses, until it is freed", function()
    collectgarbage()
    local out = gpu.zeros {1000}
    local before = gpu.memory().used
    local graph = gpu.graph(function() out:copy(gpu.full({1000}, 3) * 2) end)
    collectgarbage()
    local other = gpu.full({1000}, 9)
    graph:launch()
    equal({out[1], other[1]}, {6, 9})
    other:free()
    graph:free()
    collectgarbage()
    equal(gpu.memory().used, before)
    gpu.assert_error(function() graph:launch() end, "freed")
  end)

  for name, forbidden in pairs {
    sync = function() gpu.sync() end,
    read = function() gpu.ones {1}:item() end,
    draw = function() gpu.rand {1} end,
    stream = function() gpu.stream():sync() end,
    graph = function() gpu.graph(print) end,
  } do
    it("refuses a " .. name .. ", and leaves the device usable", function()
      gpu.assert_error(function() gpu.graph(forbidden) end, "graph")
      equal(gpu.ones {3}:sum():item(), 3)
    end)
  end
end)
