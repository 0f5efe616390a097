local inspect = require "gpu.inspect"
local support = require "support"

local equal = support.assert_equal

describe("inspect", function()
  it("shows the list, then the fields in order, as Lua source", function()
    local value = {1, "a\n\255", z = {}, ["end"] = true, ["a b"] = 0.5, [10] = false}
    equal(inspect(value), [[{1, "a\n\255", [10] = false, ["a b"] = 0.5, ["end"] = true, z = {}}]])
    equal(load("return " .. inspect(value, 10))(), value)
  end)

  it("breaks what is too wide", function()
    equal(inspect({list = {100, 200, 300, 400}, n = 4}, 20),
      "{\n  list = {\n    100, 200,\n    300, 400,\n  },\n  n = 4,\n}")
  end)

  it("honours __tostring, and cuts cycles and floods short", function()
    local ring = {setmetatable({}, {__tostring = function() return "own" end})}
    ring[2] = ring
    equal(inspect(ring), "{own, <cycle>}")
    support.assert_contains(inspect({("x"):rep(1000):byte(1, -1)}), "... 800 more")
    equal(inspect({{{{{{{1}}}}}}}), "{{{{{{{...}}}}}}}")
  end)
end)
