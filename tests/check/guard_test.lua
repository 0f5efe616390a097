local support = require "support"

local CONSTRUCTORS = {
  zeros = {{3, 5}}, ones = {{3, 5}}, full = {{3, 5}, 7}, eye = {3}, arange = {1, 7},
  tensor = {{{1, 2}, {3, 4}}}, rand = {{3, 5}}, randn = {{7}}, randint = {1, 9, {3, 5}}, random_bits = {{9}},
}

local function construct(name, opts)
  local arguments = {table.unpack(CONSTRUCTORS[name])}
  arguments[#arguments + 1] = opts
  gpu.seed(1)
  return gpu[name](table.unpack(arguments))
end

describe("a guarded tensor", function()
  it("comes from every constructor, on either device, with the same values", function()
    for name in pairs(CONSTRUCTORS) do
      for _, device in ipairs {"cpu", gpu.device()} do
        for _, guard in ipairs {true, "start"} do
          local t <close> = construct(name, {guard = guard, device = device})
          support.assert_equal(t:totable(), construct(name, {device = device}):totable())
          assert(t.guard == guard and t.device == device and t:guard_ok(), name)
        end
      end
    end
  end)

  it("has any dtype and size, and may be written all over", function()
    for _, dtype in ipairs(gpu.dtypes) do
      for _, shape in ipairs {{}, {0, 3}, {5}, {3, 11001}} do
        local t <close> = gpu.empty(shape, {dtype = dtype, guard = true})
        assert(t:fill(dtype == "bool" or 1):guard_ok())
      end
    end
  end)

  it("shares its guard with its views, and not with its copies", function()
    local t = gpu.ones({4, 4}, {guard = "start"})
    assert(t:t():narrow(1, 2, 2):bitcast("u32"):guard_ok() and t[2].guard == "start")
    assert(t:clone().guard == false and gpu.ones({1}, {guard = false}).guard == false)
  end)

  it("is an operand like any other", function()
    local a, c = gpu.randn({5, 7}, {guard = true}), gpu.empty({5, 5}, {guard = true})
    gpu.assert_close(gpu.gemm(a, a:t(), {out = c}), gpu.reference.gemm(a, a:t()))
    assert(a:guard_ok() and c:guard_ok())
  end)

  it("gives its memory back", function()
    collectgarbage()
    local before = gpu.memory().used
    local t = gpu.empty({1000}, {guard = true})
    assert(gpu.memory().used > before + 4000)
    t:free()
    assert(gpu.memory().used == before)
    gpu.assert_error(function() t:guard_ok() end, "guard_ok: the tensor has been freed")
  end)

  it("refuses what cannot be guarded", function()
    gpu.assert_error(function() gpu.empty({1}, {guard = "left"}) end, "true, false or 'start', got 'left'")
    gpu.assert_error(function() gpu.empty({1}, {guard = true, pinned = true}) end, "both pinned and guarded")
    gpu.assert_error(function() gpu.empty({1 << 50}, {guard = true}) end, "out of memory")
    gpu.assert_error(function() gpu.ones({1}):guard_ok() end, "guard_ok: the tensor has no guard")
    gpu.assert_error(function() gpu.graph(function() gpu.empty({1}, {guard = true}) end) end, "graph")
  end)
end)
