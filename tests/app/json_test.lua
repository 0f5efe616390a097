local json = require "gpu.json"
local support = require "support"

local equal = support.assert_equal

describe("json", function()
  it("encodes on one line with sorted keys", function()
    equal(json.encode({b = {1, 2.0, json.null}, a = 'é"\n\0', c = false}),
      [[{"a":"é\"\n\u0000","b":[1,2.0,null],"c":false}]])
    equal({json.encode(nil), json.encode("x"), json.encode({})}, {"null", '"x"', "[]"})
    equal(json.encode(json.object({})), "{}")
  end)

  it("gives back what it was given", function()
    for _, text in ipairs({'{"a":{},"b":[],"c":null}', '[9223372036854775807,-0.0,"\\u0000"]', "false"}) do
      equal(json.encode((json.decode(text))), text)
    end
    math.randomseed(1)
    for _ = 1, 2000 do
      local float = (math.random() - 0.5) * 2.0 ^ math.random(-1060, 1020)
      local integer, whole = math.random(0), math.random(1000) + 0.0
      local back = json.decode(json.encode({float, integer, whole}))
      equal(back, {float, integer, whole})
      equal({math.type(back[2]), math.type(back[3])}, {"integer", "float"})
    end
  end)

  it("reads a file with a byte-order mark and CRLF", function()
    equal(json.decode('\u{FEFF}{\r\n"a": 1\r\n}\r\n'), {a = 1})
  end)

  it("says where a text is wrong", function()
    for _, text in ipairs({"", '{"a": [1,', "[1] x", '"\255"', "99999999999999999999", ("["):rep(100000)}) do
      local value, problem = json.decode(text)
      assert(value == nil and problem:match("^line %d+, column %d+: "), problem)
    end
  end)

  it("refuses what JSON cannot hold", function()
    local ring = {}
    ring.next = ring
    for message, value in pairs({
      ["has no number inf"] = {1, {math.huge}},
      ["has no number"] = 0 / 0,
      ["cannot encode a function"] = {f = print},
      ["a string is not valid UTF-8"] = {"\255"},
      ["a key is not valid UTF-8"] = {["\255"] = {}},
      ["a key must not contain a zero byte"] = {["a\0"] = 1},
      ["keys must be all strings or 1 to n, got 1"] = {1, a = 2},
      ["keys must be all strings or 1 to n"] = {1, nil, 3},
      ["holds itself"] = ring,
    }) do
      gpu.assert_error(function() json.encode(value) end, message)
    end
  end)
end)
