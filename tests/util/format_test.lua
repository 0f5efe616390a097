local format = require "gpu.format"

local function expect(convert, cases)
  for text, value in pairs(cases) do
    assert(convert(value) == text, ("%s gave %s, not %s"):format(value, convert(value), text))
  end
end

describe("format", function()
  it("keeps three significant digits", function()
    expect(format.number, {["51.6"] = 51.63, ["3019"] = 3019, ["0.0123"] = 0.01234, ["10.0"] = 9.996})
    expect(format.number, {["0"] = 0, ["1.1e-06"] = 1.1e-6, ["-2.50"] = -2.5, nan = 0 / 0, inf = math.huge})
  end)

  it("picks the unit after rounding", function()
    expect(format.time, {["2.66 ms"] = 2.664e-3, ["1.00 ms"] = 999.7e-6, ["850 ns"] = 8.5e-7})
    expect(format.bytes, {["512 B"] = 512, ["1.00 KiB"] = 1024, ["50.0 MiB"] = 50 * 2 ^ 20})
  end)

  it("aligns columns by characters, and leaves missing cells blank", function()
    local columns = {{title = "name"}, {title = "n", align = "right"}, {title = "note"}}
    local text = format.table(columns, {{"naïve", 1024, "slow"}, {"a", 8}, {"b", nil, false}})
    assert(text == "name      n  note\nnaïve  1024  slow\na         8\nb            false", text)
  end)

  it("spells out control characters in a table", function()
    local text = format.table({{title = "a\tb"}, {title = "n"}}, {{"x\ny", 1}, {"\27[2J", 2}})
    assert(text == "a\\tb     n\nx\\ny     1\n\\x1b[2J  2", text)
  end)
end)
