local files = require "io.files"
local support = require "support"

local entry, pack = files.entry, files.pack

local function file_of(entries, data)
  return files.safetensors("{" .. table.concat(entries, ",") .. "}", data)
end

local function load(content)
  return gpu.load(support.file("w.safetensors", content))
end

describe("loading .safetensors", function()
  it("reads data that starts at any byte, listed in any order", function()
    local members = entry("wide", "F64", "[2]", 3, 19) .. "," .. entry("narrow", "I8", "[3,1]", 0, 3)
    for spaces = 0, 7 do
      local header = "{" .. members .. "}" .. (" "):rep(spaces)
      local tensors = load(files.safetensors(header, pack("b", -1, 2, 3) .. pack("<d", 0.1, -7)))
      support.assert_equal({tensors.narrow:totable(), tensors.wide:totable()}, {{{-1}, {2}, {3}}, {0.1, -7}})
    end
  end)

  it("reads scalars, and empty tensors that share an offset", function()
    local entries = {entry("one", "BF16", "[]", 0, 2), entry("none", "F32", "[0,5]", 0, 0)}
    local tensors = load(file_of(entries, "\xc0\x3f"))
    support.assert_equal({tensors.one.shape, tensors.one:item(), tensors.none.shape}, {{}, 1.5, {0, 5}})
  end)

  it("gives the metadata apart from the tensors", function()
    support.assert_equal({load(file_of({'"__metadata__":{"by":"Zo\\u00eb"}'}, ""))}, {{}, {by = "Zoë"}})
    support.assert_equal({load(file_of({'"__metadata__":null'}, ""))}, {{}, {}})
  end)

  it("decodes every escape, a zero byte too, and passes over fields that it does not know", function()
    local text = [["\u0000\"\\\/\b\f\n\r\t\u20ac\ud83d\ude00é"]]
    local decoded = '\0"\\/\b\f\n\r\t\u{20ac}\u{1f600}é'
    local tensor = ':{"more":[{"a":-1e3},true,"]"], "shape" : [ ], "data_offsets":[0, 1], "dtype":"U8"}'
    local members = {text .. tensor, ('"__metadata__":{%s:%s}'):format(text, text)}
    local tensors, metadata = load(file_of(members, "\7"))
    support.assert_equal({tensors[decoded]:item(), metadata}, {7, {[decoded] = decoded}})
    local path = support.file("again.safetensors")
    gpu.save(path, {}, {metadata = {note = decoded}})
    support.assert_equal(select(2, gpu.load(path)), {note = decoded})
  end)

  it("reads 8-bit floats", function()
    local bytes = "\x00\x01\x38\xc4\x7b\x7c\x7e\x7f"
    local tensors = load(file_of({entry("a", "F8_E4M3", "[8]", 0, 8), entry("b", "F8_E5M2", "[8]", 8, 16)},
      bytes .. bytes))
    for name, want in pairs {
      a = {0, 2 ^ -9, 1, -3, 352, 384, 448, 0 / 0}, b = {0, 2 ^ -16, 0.5, -4, 57344, 1 / 0, 0 / 0, 0 / 0},
    } do
      support.assert_equal(tensors[name].dtype, name == "a" and "e4m3" or "e5m2")
      gpu.assert_close(tensors[name], gpu.approx(want, {rtol = 0, atol = 0}))
    end
  end)

  it("reads only the tensors that are named, whatever the others are", function()
    local entries = {entry("odd", "C64", "[1,1,1,1,1,1,1,1,1]", 0, 8), entry("a", "U8", "[1]", 8, 9)}
    local path = support.file("w.safetensors", file_of(entries, "complex!\7"))
    local tensors = gpu.load(path, {names = {"a"}})
    support.assert_equal({tensors.a:totable(), tensors.odd, (gpu.load(path, {names = {}}))}, {{7}, nil, {}})
    gpu.assert_error(function() gpu.load(path, {names = {"b"}}) end, "it has no tensor named 'b'")
    gpu.assert_error(function() gpu.load("x.npy", {names = {"a"}}) end, ".npy files have no names")
  end)
end)

describe("a bad .safetensors is refused:", function()
  local FIRST, EIGHT = entry("a", "F32", "[1]", 0, 4), pack("<f", 1, 2)

  local function refused(content, text)
    files.assert_refused("bad.safetensors", content, text)
  end

  --- The first tensor is good, and must not be allocated either.
  local function second_refused(member, text)
    refused(file_of({FIRST, member}, EIGHT), text)
  end

  it("cut at any byte", function()
    local whole = file_of({FIRST, entry("b", "F32", "[1]", 4, 8)}, EIGHT)
    for length = 1, #whole - 1 do
      refused(whole:sub(1, length), "cut short")
    end
  end)

  it("of another kind, or with a header past the limit", function()
    refused("version 1 of a pointer to a large file\n", "damaged or of another kind")
    refused(string.pack("<i8", -1) .. "{}", "the limit is 100000000")
    refused(files.safetensors("[]", ""), "not a JSON object")
    refused(files.safetensors("{", ""), "the header is malformed")
    refused(files.safetensors(("["):rep(100000), ""), "the header is malformed")
  end)

  it("with a name that is not JSON's or not UTF-8", function()
    local names = {"\\x", "\\u12", "\\ud800", "\\udc00\\ud800", "\n", "\xff", "\xc0\x80", "\xe2\x82"}
    for _, name in ipairs(names) do
      second_refused(entry(name, "F32", "[1]", 4, 8), "expected a valid character")
    end
    refused(file_of({FIRST, ""}, EIGHT), "the header is malformed")
  end)

  it("with a huge malformed header", function()
    for _, header in ipairs {
      '{"a":[' .. ("{},"):rep(3e6),
      '{"a":{"shape":[' .. ("1,"):rep(5e6),
      '{"__metadata__":{' .. ('"":"",'):rep(1e6),
    } do
      refused(files.safetensors(header, ""), "")
    end
  end)

  it("whose tensors do not cover the data exactly", function()
    second_refused(entry("b", "F32", "[1]", 0, 4), "overlaps another")
    second_refused(entry("b", "F16", "[1]", 6, 8), "tensor 'b' follows a gap")
    second_refused(entry("b", "F16", "[1]", 4, 6), "too long")
    second_refused(entry("b", "U8", "[1000000000000]", 4, 1000000000004), "cut short")
  end)

  it("whose offsets disagree with its shape", function()
    second_refused(entry("b", "F32", "[2]", 4, 8), "tensor 'b': 2 of F32 takes 8 bytes")
    second_refused(entry("b", "F32", "[1]", 8, 4), "data_offsets are 8 and 4")
    second_refused(entry("b", "F32", "[1]", -4, 0), "data_offsets are -4 and 0")
  end)

  it("with a shape that tensors cannot have", function()
    second_refused(entry("b", "F32", "[-1,-1]", 4, 8), "negative size")
    second_refused(entry("b", "F32", "[1.0]", 4, 8), "not all integers")
    second_refused(entry("b", "F32", "1", 4, 8), "not a list")
    second_refused(entry("b", "F32", "[4294967296,4294967296]", 4, 4), "overflows")
    second_refused(entry("b", "F32", "[1,1,1,1,1,1,1,1,1]", 4, 8), "9 dimensions")
  end)

  it("with a member that is not as the format says", function()
    second_refused(entry("b", "F8_E8M0", "[4]", 4, 8), "tensor 'b': its dtype is F8_E8M0")
    second_refused(entry("a", "F32", "[1]", 4, 8), "duplicate")
    second_refused('"b":{"dtype":"F32","shape":[1]}', "needs a dtype, a shape and two data_offsets")
    second_refused('"__metadata__":{"step":3}', "'step' in __metadata__ is not a string")
  end)
end)

describe("saving .safetensors", function()
  it("aligns every tensor, by putting the widest first", function()
    local path = support.file("w.safetensors")
    gpu.save(path, {a = gpu.full({3}, 7, {dtype = "u8"}), b = gpu.full({1}, 2, {dtype = "f64"})})
    local header, data_start = string.unpack("<s8", support.read(path))
    assert(#header % 8 == 0 and support.read(path):sub(data_start) == pack("<d", 2) .. "\7\7\7")
  end)

  it("keeps any name, and the metadata", function()
    local path, name = support.file("w.safetensors"), 'layer.0/"é"\\\n'
    gpu.save(path, {[name] = gpu.ones {1}, [""] = gpu.zeros {1}}, {metadata = {[name] = name}})
    local tensors, metadata = gpu.load(path)
    support.assert_equal({tensors[name][1], tensors[""][1], metadata}, {1, 0, {[name] = name}})
  end)

  it("refuses what the format cannot hold", function()
    local path, t = support.file("w.safetensors"), gpu.ones {2}
    local function refused(text, data, metadata)
      gpu.assert_error(function() gpu.save(path, data, {metadata = metadata}) end, text)
    end
    refused("must be a table of tensors by name", t)
    refused("each tensor's name must be a string, got 1", {t})
    refused("'w' must be a tensor", {w = 3})
    refused("cannot be named __metadata__", {__metadata__ = t})
    refused("not valid UTF-8", {["\xff"] = t})
    refused("each value of metadata must be a string", {}, {step = 3})
    refused("not valid UTF-8", {}, {note = "\xff"})
    assert(not io.open(path))
  end)
end)
