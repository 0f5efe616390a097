local support = require "support"

local equal = support.assert_equal

local function used()
  collectgarbage()
  return gpu.memory().used
end

describe("memory", function()
  it("is counted once however many views there are, until the last goes", function()
    local before = used()
    local views = {gpu.empty {1000}}
    views[2] = views[1]:narrow(1, 1, 1)
    equal(used() - before, 4000)
    table.remove(views, 1)
    equal(used() - before, 4000)
    table.remove(views)
    equal(used(), before)
  end)

  it("goes back at once on free or close, which can be repeated", function()
    local before = used()
    local kept
    do
      local t <close> = gpu.empty {1000}
      kept = t
    end
    equal({gpu.memory().used, kept:is_freed()}, {before, true})
    kept:free()
  end)

  it("is collected when 1000 large tensors are made and none is kept", function()
    local bytes = gpu.device() == "cpu" and 1 << 26 or 1 << 30
    for _ = 1, 1000 do
      gpu.empty({bytes}, {dtype = "u8"})
    end
    assert(gpu.memory().peak < 8 * bytes)
  end)

  it("does not pile up in a long loop of small tensors", function()
    local most = 0
    for i = 1, 100000 do
      gpu.empty {4}
      most = i % 1000 == 0 and math.max(most, gpu.memory().blocks) or most
    end
    assert(most < 15000, most)
  end)

  it("does not pile up at the start of a process, when Lua's heap has just grown", function()
    local most = support.output_of(support.gpulua {"--device=cpu", "-e", [[
      local a, most = gpu.zeros {4}, 0
      for i = 1, 20000 do
        local _ = a + a
        most = i % 100 == 0 and math.max(most, gpu.memory().blocks) or most
      end
      print(most)]]})
    assert(tonumber(most) < 5000, most)
  end)
end)

describe("pinned memory", function()
  support.needs_gpu()

  it("takes asynchronous copies both ways", function()
    local sent, received = gpu.arange(1, 1000, {pinned = true}), gpu.zeros({1000}, {device = "cpu"}):pin()
    local there = gpu.empty {1000}:copy(sent, {async = true})
    received:copy(there * 2, {async = true})
    gpu.sync()
    equal({received.pinned, received[1000], received:unpin().pinned}, {true, 2000, false})
  end)

  it("is needed for them", function()
    local pageable = gpu.zeros({4}, {device = "cpu"})
    gpu.assert_error(function() gpu.empty {4}:copy(pageable, {async = true}) end, "needs pinned host memory")
    gpu.assert_error(function() pageable:mapped() end, "pinned")
  end)

  it("can be made of small tensors that share a page", function()
    local small = {}
    for i = 1, 8 do
      small[i] = gpu.full({3}, i, {device = "cpu"}):pin()
    end
    small[4]:unpin()
    for i, t in ipairs(small) do
      equal((t.pinned and t:mapped() or t:to(gpu.device())):sum():item(), 3 * i)
    end
  end)

  it("is read and written in place by kernels, and kept while it is mapped", function()
    local host = gpu.ones({100}, {pinned = true})
    local mapped = host:mapped()
    mapped:copy(mapped + 1)
    gpu.sync()
    equal({mapped.device, host[100]}, {gpu.device(), 2})
    host:free()
    equal(mapped:sum():item(), 200)
  end)

  it("lasts until a copy from it is done, even if it is freed", function()
    local host, there = gpu.ones({1 << 24}, {pinned = true}), gpu.zeros {1 << 24}
    gpu.stream():run(there.copy, there, host, {async = true})
    host:free()
    equal(there:sum():item(), 1 << 24)
  end)
end)
