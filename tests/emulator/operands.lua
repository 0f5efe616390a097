--- Seeded operands for each kind of source that an instruction has. The first rows pair all edge values.
--- answers.txt depends on every bit of these.
local operands = {COUNT = 2048, COLUMNS = 3}

local state = 0

local function random()
  state = state + 0x9e3779b97f4a7c15
  local z = (state ~ state >> 30) * 0xbf58476d1ce4e5b9
  z = (z ~ z >> 27) * 0x94d049bb133111eb
  return z ~ z >> 31
end

local function below(n)
  return (random() >> 1) % n
end

local function mask(bits)
  return (1 << bits) - 1
end

local function integers(bits)
  local top = 1 << bits - 1
  local edges = {0, 1, 2, 3, 7, 31, 32, 127, 128, 255, 256, 32767, 32768, 65535, 1 << 23, (1 << 24) + 1,
    top - 2, top - 1, top, top + 1, top >> 1, -1, -2, -3, -128, -129, -32768, -32769, 0x5555555555555555,
    (1 << 53) + 1}
  local function draw()
    return (random() >> below(64)) * (below(3) == 0 and -1 or 1) >> below(2) * (64 - bits)
  end
  return {bits = bits, edges = edges, draw = draw}
end

local function floats(exponent, fraction)
  local bias, sign, edges = mask(exponent - 1), 1 << exponent + fraction, {}
  local function make(power, digits)
    return math.max(0, math.min(bias + power, mask(exponent) - 1)) << fraction | digits & mask(fraction)
  end
  local infinity, half = mask(exponent) << fraction, 1 << fraction - 1
  for _, bits in ipairs {0, 1, mask(fraction), 1 << fraction, make(-1, 0), make(0, 0), make(0, 1),
    make(0, half), make(1, half >> 1), make(8, half | half >> 1), make(15, -1), make(31, 0), make(63, 0),
    infinity - 1, infinity, infinity | half} do
    edges[#edges + 1], edges[#edges + 2] = bits, bits | sign
  end
  local function draw()
    local spread = ({2, 12, 40, 2 * bias})[below(4) + 1]
    local digits = random() << below(2) * below(fraction) -- with zeros at the end, for ties
    return make(below(2 * spread) - spread, digits) | below(2) * sign
  end
  local function exactly(small) -- an integer from -3 to 3
    local size = math.abs(small)
    return (size == 0 and 0 or make(size // 2, size == 3 and half or 0)) | (small < 0 and sign or 0)
  end
  return {bits = 1 + exponent + fraction, edges = edges, draw = draw, exponent = exponent,
    fraction = fraction, small = function() return exactly(below(7) - 3) end,
    mild = function() return make(below(5) - 4, random()) | below(2) * sign end}
end

local function drawn(bits, draw)
  return {bits = bits, edges = {}, draw = draw}
end

--- As many elements as fill `bits`.
local function packed(bits, width, draw)
  return drawn(bits, function()
    local word = 0
    for _ = 1, bits // width do
      word = word << width | draw() & mask(width)
    end
    return word
  end)
end

local KINDS = {
  pred = drawn(1, function() return below(2) end),
  shift = drawn(32, function() return below(8) == 0 and below(256) or below(70) end),
  lane = drawn(32, function() return below(32) end),
  nth = drawn(32, function() return below(21) - 10 end),
  few = drawn(32, function() return below(4) end),
  i16 = integers(16), i32 = integers(32), i64 = integers(64),
  e4m3 = floats(4, 3), e5m2 = floats(5, 2), f16 = floats(5, 10), bf16 = floats(8, 7), f32 = floats(8, 23),
  f64 = floats(11, 52),
}
for _, bits in ipairs {16, 32, 64} do
  KINDS["divisor" .. bits] = drawn(bits, function()
    local value = KINDS["i" .. bits].draw() & mask(bits)
    return value == 0 and 1 or value
  end)
end
for _, name in ipairs {"e4m3", "e5m2", "f16", "bf16", "f32", "f64"} do
  local kind = KINDS[name]
  KINDS["small " .. name] = packed(math.max(kind.bits, 32), kind.bits, kind.small)
  KINDS["mild " .. name] = packed(math.max(kind.bits, 32), kind.bits, kind.mild)
  KINDS[name .. "x2"] = kind.bits <= 16 and packed(2 * kind.bits, kind.bits, function()
    return below(3) == 0 and kind.edges[below(#kind.edges) + 1] or kind.draw()
  end) or nil
end

operands.KINDS = KINDS

--- The operands of one kind: a column after the other, in one list.
function operands.of(name)
  local kind, list = KINDS[name], {}
  local edges = kind.edges
  state = tonumber(name:gsub("%W", ""):sub(-11), 36)
  for column = 1, operands.COLUMNS do
    for row = 0, operands.COUNT - 1 do
      local edge = row < #edges * #edges
        and (column == 1 and row // #edges or column == 2 and row % #edges or below(#edges))
      list[#list + 1] = (edge and edges[edge + 1] or kind.draw()) & mask(kind.bits)
    end
  end
  return list
end

return operands
