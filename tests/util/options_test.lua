local options = require "gpu.options"

local RULES = {
  mode = {choices = {"cold", "hot", "graph"}, default = "cold"},
  flops = {type = "number", above = 0},
  samples = {type = "integer", min = 1, max = 1 << 30},
  expect = {type = "table|function"},
  quiet = {type = "boolean", default = true},
}

local function refusal(given, rules)
  local ok, message = pcall(function()
    local _ = options.check("bench", given, rules or RULES)
  end)
  assert(not ok, "the options were accepted")
  return assert(message:match("options_test%.lua:%d+: (.*)"), message) -- it points at the caller
end

describe("options.check", function()
  it("fills defaults into a copy, and keeps false", function()
    local given = {quiet = false}
    local checked = options.check("bench", given, RULES)
    assert(checked.mode == "cold" and checked.quiet == false and given.mode == nil)
    assert(options.check("bench", nil, RULES).quiet == true)
  end)

  it("takes 2^20 as an integer", function()
    assert(math.type(options.check("bench", {samples = 2 ^ 20}, RULES).samples) == "integer")
  end)

  it("suggests the nearest name, or lists them all", function()
    assert(refusal {mod = "hot"} == "bench: unknown option 'mod' (did you mean 'mode'?)")
    assert(refusal {FLPOS = 1} == "bench: unknown option 'FLPOS' (did you mean 'flops'?)")
    assert(refusal {"hot"} == "bench: unknown option 1 (known: expect, flops, mode, quiet, samples)")
  end)

  it("says what was expected and what came", function()
    for message, given in pairs {
      ["options must be a table, got 'hot'"] = "hot",
      ["option 'mode' must be 'cold', 'hot' or 'graph', got 'warm'"] = {mode = "warm"},
      ["option 'samples' must be an integer, got 1.5"] = {samples = 1.5},
      ["option 'samples' must be an integer, got '3'"] = {samples = "3"},
      ["option 'samples' must be at least 1, got 0"] = {samples = 0},
      ["option 'samples' must be at most 1073741824, got 2147483648"] = {samples = 1 << 31},
      ["option 'flops' must be above 0, got 0"] = {flops = 0},
      ["option 'expect' must be a table or a function, got true"] = {expect = true},
    } do
      assert(refusal(given) == "bench: " .. message, refusal(given))
    end
    assert(refusal {flops = 0 / 0}:find("must be a number"))
    assert(refusal({}, {run = {required = true}}) == "bench: option 'run' is required")
  end)
end)
