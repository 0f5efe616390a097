local files = require "io.files"
local support = require "support"

local npy, header, pack = files.npy, files.npy_header, files.pack

local function load(content)
  return gpu.load(support.file("x.npy", content))
end

local SIX = pack("<f", 1, 2, 3, 4, 5, 6)
local MATRIX = {{1, 2, 3}, {4, 5, 6}}

describe("loading .npy", function()
  it("reads versions 1, 2 and 3", function()
    for version = 1, 3 do
      local t = load(npy(header("<f4", "(2, 3)"), SIX, version))
      support.assert_equal({t.dtype, t.device, t:totable()}, {"f32", gpu.device(), MATRIX})
    end
    support.assert_equal(load(npy(header("<f4", "(2, 3)") .. (" "):rep(70000), SIX, 2)):totable(), MATRIX)
  end)

  it("reads Fortran order into a contiguous tensor", function()
    local t = load(npy(header("<f4", "(2, 3)", "True"), pack("<f", 1, 4, 2, 5, 3, 6)))
    support.assert_equal({t:totable(), t:is_contiguous()}, {MATRIX, true})
    local cube = load(npy(header("|u1", "(2, 2, 2)", "True"), pack("B", 1, 5, 3, 7, 2, 6, 4, 8)))
    support.assert_equal(cube:totable(), {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}})
  end)

  it("reads big-endian elements of every size", function()
    for descr, format in pairs {[">i1"] = ">i1", [">i2"] = ">i2", [">f4"] = ">f", [">f8"] = ">d"} do
      support.assert_equal(load(npy(header(descr, "(2,)"), pack(format, -2, 100))):totable(), {-2, 100})
    end
  end)

  it("reads a scalar, and an array with no elements", function()
    local scalar = load(npy(header("<i8", "()"), pack("<i8", 1 << 60 | 1)))
    support.assert_equal({scalar.shape, scalar:item()}, {{}, 1 << 60 | 1})
    support.assert_equal(load(npy(header("<f4", "(3, 0)", "True"), "")).shape, {3, 0})
  end)

  it("takes the headers of other writers", function()
    for _, text in ipairs {
      [[{"shape":(2,3,),"fortran_order":False,"descr":"=f4"}]],
      "{ 'descr' : 'f4' ,\r\n 'fortran_order' : False , 'shape' : ( 2L , 3L ) }",
    } do
      support.assert_equal(load(npy(text, SIX)):totable(), MATRIX)
    end
  end)

  it("makes any byte but 0 a proper true", function()
    support.assert_equal(load(npy(header("|b1", "(3,)"), "\0\1\200")):bitcast("u8"):totable(), {0, 1, 1})
  end)
end)

describe("a bad .npy is refused:", function()
  local GOOD = header("<f4", "(2, 3)")

  local function refused(content, text)
    files.assert_refused("bad.npy", content, text)
  end

  it("cut at any byte", function()
    local whole = npy(GOOD, SIX)
    for length = 1, #whole - 1 do
      refused(whole:sub(1, length), "cut short")
    end
    refused("", "the file is empty")
  end)

  it("longer than its header says", function()
    refused(npy(GOOD, SIX .. "\0"), "too long")
  end)

  it("of another kind or version", function()
    refused("PK\3\4 an archive, as .npz is", "not a .npy file")
    refused(npy(GOOD, SIX, 4), "version is 4.0")
  end)

  it("with a size that it cannot hold", function()
    refused(npy(header("<f4", "(1000000000, 1000)"), SIX), "describes 4000000000")
    refused(npy(header("<f4", "(4294967296, 4294967296)"), ""), "overflows")
    refused(npy(header("<f4", "(99999999999999999999,)"), ""), "overflows")
    refused(npy(header("<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 6)"), SIX), "more than 8 dimensions")
    refused("\x93NUMPY\2\0\xff\xff\xff\xff", "the limit is 1048576")
  end)

  it("with a dtype that tensors do not have", function()
    for _, descr in ipairs {"<c8", "|O", "<U3", "<f16", "<V2", ""} do
      refused(npy(header(descr, "(3,)"), SIX), ("its dtype is '%s'"):format(descr))
    end
    refused(npy("{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (6,)}", SIX), "records")
  end)

  it("with a malformed header", function()
    refused(npy(header("<f4", "(-6,)"), SIX), "expected a size")
    refused(npy(header("<f4", "(2 3)"), SIX), "expected a comma")
    refused(npy(header("<f4", "[6]"), SIX), "expected a tuple")
    refused(npy(header("<f4", "(6,)", "0"), SIX), "expected True or False")
    refused(npy(GOOD .. "\0", SIX), "expected nothing more")
    refused(npy("{'descr': '<f4", SIX), "expected a closing quote")
    refused(npy("{'descr': '<f4', 'shape': (6,)}", SIX), "has no 'fortran_order'")
    refused(npy("{'shape': (6,), " .. GOOD:sub(2), SIX), "has 'shape' twice")
    refused(npy("{'unit': 'm', " .. GOOD:sub(2), SIX), "unknown key 'unit'")
  end)
end)

describe("saving .npy", function()
  it("writes version 1, with the data at a multiple of 64 bytes", function()
    local path = support.file("x.npy")
    gpu.save(path, gpu.tensor(MATRIX))
    local text = header("<f4", "(2, 3)")
    assert(support.read(path) == npy(text .. (" "):rep(128 - 11 - #text), SIX))
  end)

  it("refuses what the format cannot hold", function()
    local path, t = support.file("x.npy"), gpu.ones {2}
    gpu.assert_error(function() gpu.save(path, t:to("bf16")) end, ".npy has no bf16")
    gpu.assert_error(function() gpu.save(path, {t = t}) end, "must be a tensor, got a table")
    gpu.assert_error(function() gpu.save(path, t, {metadata = {a = "b"}}) end, "have no metadata")
    assert(not io.open(path))
  end)
end)
