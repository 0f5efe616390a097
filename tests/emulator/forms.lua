--- The instructions that are compared with a GPU's. A form has a `name`, the kinds of its `results` and
--- `sources` (see operands.lua), its `code`, in which $1 and on are the results and then the sources, and a
--- `bound`, {relative, absolute}, unless it must match bit for bit.
local forms = {}

local function words(text)
  local list = {}
  for word in text:gmatch("[^%s]+") do
    list[#list + 1] = word:gsub("_", " ")
  end
  return list
end

local function places(first, count)
  local list = {}
  for i = 1, count do
    list[i] = "$" .. first + i - 1
  end
  return table.concat(list, ", ")
end

--- "a{,.b}{.c,.d}" is four opcodes.
local function expand(pattern, list)
  local before, choices, after = pattern:match("^(.-){(.-)}(.*)$")
  if not before then
    list[#list + 1] = pattern
    return list
  end
  for choice in (choices .. ","):gmatch("(.-),") do
    expand(before .. choice .. after, list)
  end
  return list
end

--- In `code`, OP is the opcode.
local function add(pattern, results, sources, code, bound)
  results, sources = words(results), words(sources)
  for _, name in ipairs(expand(pattern, {})) do
    local text = (code or "OP " .. places(1, #results + #sources) .. ";"):gsub("OP", (name:match("%S+")))
    forms[#forms + 1] = {name = name, results = results, sources = sources, code = text, bound = bound}
  end
end

local ROUND, WHOLE = "{.rn,.rz,.rm,.rp}", "{.rni,.rzi,.rmi,.rpi}"
local ORDERS, UNORDERED = "eq,ne,lt,le,gt,ge", "equ,neu,ltu,leu,gtu,geu,num,nan"

for _, bits in ipairs {16, 32, 64} do
  local i, any = "i" .. bits, ".{u,s}" .. bits
  local two, three = (i .. " "):rep(2), (i .. " "):rep(3)
  add("{add,sub,mul.lo,mul.hi,min,max}" .. any, i, two)
  add("{mad.lo,mad.hi,sad}" .. any, i, three)
  add("{div,rem}" .. any, i, i .. " divisor" .. bits)
  add("{abs.s,neg.s,not.b,cnot.b,mov.b}" .. bits, i, i)
  add("{and,or,xor}.b" .. bits, i, two)
  add("{shl.b,shr.u,shr.s}" .. bits, i, i .. " shift")
  add("setp.{" .. ORDERS .. "}" .. any, "pred", two)
  add("selp.b" .. bits, i, two .. "pred")
  if bits < 64 then
    add("mul.wide" .. any, "i" .. 2 * bits, two)
    add("mad.wide" .. any, "i" .. 2 * bits, two .. "i" .. 2 * bits)
  end
  if bits > 16 then
    add("{popc.b,clz.b,bfind.u,bfind.s,bfind.shiftamt.u,bfind.shiftamt.s}" .. bits, "i32", i)
    add("brev.b" .. bits, i, i)
    add("bfe" .. any, i, i .. " shift shift")
    add("bfi.b" .. bits, i, two .. "shift shift")
    add("add.cc.u" .. bits, two, three, ("OP $1, $3, $4; addc.u%d $2, $5, $3;"):format(bits))
    add("sub.cc.u" .. bits, two, three, ("OP $1, $3, $4; subc.u%d $2, $5, $3;"):format(bits))
    add("mad.lo.cc.u" .. bits, two, three, ("OP $1, $3, $4, $5; madc.hi.u%d $2, $3, $4, $5;"):format(bits))
  end
  for _, to in ipairs {8, 16, 32, 64} do
    local result = "i" .. math.max(to, 16)
    add(("cvt.{u,s}%d%s"):format(to, any), result, i)
    if to < bits then
      add(("cvt.sat.{u,s}%d%s"):format(to, any), result, i)
    end
  end
  for _, float in ipairs {"f16", "f32", "f64"} do
    add("cvt" .. ROUND .. "." .. float .. any, float, i)
    add("cvt" .. WHOLE .. any .. "." .. float, i, float)
  end
end
add("{add.sat.s32,sub.sat.s32,mul24.lo.s32,mul24.hi.s32,mul24.lo.u32,mul24.hi.u32,max.relu.s32}", "i32",
  "i32 i32")
add("{add,min,max}.{u,s}16x2", "i32", "i32 i32")
add("{dp4a,dp2a.lo,dp2a.hi}.{u,s}32.{u,s}32", "i32", "i32 i32 i32")
add("vabsdiff{2,4}.u32.u32.u32{,.add}", "i32", "i32 i32 i32")
add("prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "i32", "i32 i32 i32")
add("{mad24.lo.s32,mad.hi.sat.s32,slct.b32.s32,cvt.pack.sat.u8.s32.b32,cvt.pack.sat.s4.s32.b32}", "i32",
  "i32 i32 i32")
add("cvt.pack.sat.{u,s}16.s32", "i32", "i32 i32")
add("lop3.b32", "i32", "i32 i32 i32", "OP $1, $2, $3, $4, 0x6a;")
add("shf.{l,r}.{wrap,clamp}.b32", "i32", "i32 i32 shift")
add("bmsk.{wrap,clamp}.b32", "i32", "shift shift")
add("szext.{wrap,clamp}.{u,s}32", "i32", "i32 shift")
add("fns.b32", "i32", "i32 lane nth")
add("{and,or,xor}.pred", "pred", "pred pred")
add("not.pred", "pred", "pred")
add("setp.lt.{and,or,xor}.s32", "pred pred", "i32 i32 pred", "OP $1|$2, $3, $4, !$5;")
add("mov.b32 halves", "i32", "i32", "{ .reg .b16 a, b; OP {a, b}, $2; OP $1, {b, a}; }")

for _, float in ipairs {"f32", "f64"} do
  local two, flush = (float .. " "):rep(2), float == "f32" and "{,.ftz}." or "."
  add("{add,sub,mul,div}" .. ROUND .. flush .. float, float, two)
  add("fma" .. ROUND .. flush .. float, float, two .. float)
  add("{rcp,sqrt}" .. ROUND .. flush .. float, float, float)
  add("{abs,neg}" .. flush .. float, float, float)
  add("{min,max}" .. flush .. float, float, two)
  add("copysign." .. float, float, two)
  add("testp.{finite,infinite,number,notanumber,normal,subnormal}." .. float, "pred", float)
  add("setp.{" .. ORDERS .. "," .. UNORDERED .. "}." .. float, "pred", two)
  add("cvt" .. WHOLE .. "." .. float .. "." .. float, float, float)
  add("cvt" .. ROUND .. ".f16." .. float, "f16", float)
end
add("{add.rn.sat,mul.rn.sat,min.NaN,max.NaN,max.xorsign.abs}.f32", "f32", "f32 f32")
add("setp.lt.ftz.f32", "pred", "f32 f32")
add("set.lt.{u32,f32}.f32", "i32", "f32 f32")
add("cvt{.sat,.ftz}.f32.f32", "f32", "f32")
add("cvt" .. ROUND .. "{,.ftz}.f32.f64", "f32", "f64")
add("cvt{,.ftz}.f64.f32", "f64", "f32")
add("cvt.rna.tf32.f32", "f32", "mild_f32")
add("cvt.rzi.{u,s}8.f32", "i16", "f32")
for _, half in ipairs {"f16", "bf16"} do
  for _, kind in ipairs {half, half .. "x2"} do
    local two = (kind .. " "):rep(2)
    add("{add.rn,sub.rn,mul.rn,min,max,min.NaN}." .. kind, kind, two)
    add("fma.rn{,.relu}." .. kind, kind, two .. kind)
    add("{abs,neg}." .. kind, kind, kind)
    add("set.{lt,geu}." .. kind .. "." .. kind:gsub("^bf16$", "f32"), kind,
      kind == "bf16" and "f32 f32" or two)
  end
  add("setp.{lt,neu}." .. half, "pred", half .. " " .. half)
  add("setp.le." .. half .. "x2", "pred pred", (half .. "x2 "):rep(2), "OP $1|$2, $3, $4;")
  add("set.gt.u32." .. half .. "x2", "i32", (half .. "x2 "):rep(2))
  add("cvt.f32." .. half, "f32", half)
  add("cvt.{rn,rz}{.relu,.satfinite}." .. half .. ".f32", half, "f32")
  add("cvt.{rn,rz,rn.relu}." .. half .. "x2.f32", half .. "x2", "f32 f32")
end
add("{add.rn.ftz,mul.rn.sat}.f16", "f16", "f16 f16")
add("cvt" .. ROUND .. ".bf16.f32", "bf16", "f32")
add("cvt" .. WHOLE .. ".f16.f16", "f16", "f16")
for _, byte in ipairs {"e4m3x2", "e5m2x2"} do
  add("cvt.rn.satfinite{,.relu}." .. byte .. ".f32", "i16", "f32 f32")
  add("cvt.rn.f16x2." .. byte, "f16x2", byte)
end

local TINY = 2 ^ -126
add("{rcp,sqrt,rsqrt,ex2}.approx{,.ftz}.f32", "f32", "f32", nil, {2 ^ -21, TINY})
add("div.{approx,full}{,.ftz}.f32", "f32", "mild_f32 f32", nil, {2 ^ -21, 4 * TINY})
add("lg2.approx{,.ftz}.f32", "f32", "f32", nil, {2 ^ -21, 2 ^ -21})
add("{sin,cos}.approx{,.ftz}.f32", "f32", "mild_f32", nil, {0, 2 ^ -20})
add("tanh.approx.f32", "f32", "f32", nil, {2 ^ -10, TINY})
add("{rcp.approx.ftz,rsqrt.approx.ftz,rsqrt.approx}.f64", "f64", "mild_f64", nil, {2 ^ -18, 0})
add("{ex2,tanh}.approx.f16", "f16", "f16", nil, {2 ^ -9, 2 ^ -14})
add("{ex2.approx.ftz,tanh.approx}.bf16", "bf16", "bf16", nil, {2 ^ -6, TINY})

-- Each thread has a cell of global memory, and one of shared memory.
for space, cell in ("global %global shared %shared"):gmatch("(%S+) (%S+)") do
  local function atomic(pattern, kind, bits, operands)
    local code = ("st.SPACE.bBITS [CELL], $3; OP $1, [CELL], %s; ld.SPACE.bBITS $2, [CELL];")
      :format(operands or "$4")
    add("atom." .. space .. pattern, (kind .. " "):rep(2), (kind .. " "):rep(3),
      (code:gsub("%u+", {SPACE = space, BITS = bits, CELL = cell})))
  end
  atomic(".{add.u32,min.s32,max.u32,inc.u32,dec.u32,and.b32,or.b32,xor.b32,exch.b32}", "i32", 32)
  atomic(".{add.u64,min.u64,max.s64}", "i64", 64)
  atomic(".cas.b32", "few", 32, "$4, $5")
  atomic(".add.f32", "f32", 32)
  atomic(".add.f64", "f64", 64)
  atomic(".add.noftz.f16x2", "f16x2", 32)
  atomic(".add.noftz.bf16", "bf16", 16)
end
add("ld.global.{s8,u8,s16,u16}", "i32", "i32", "st.global.b32 [%global], $2; OP $1, [%global+2];")

for _, width in ipairs {32, 8} do
  local segment = 32 - width << 8
  add("shfl.sync.up.b32 by " .. width, "i32 pred", "i32 lane", ("OP $1|$2, $3, $4, %d, -1;"):format(segment))
  add("shfl.sync.{down,bfly,idx}.b32 by " .. width, "i32 pred", "i32 lane",
    ("OP $1|$2, $3, $4, %d, -1;"):format(segment | 31))
end
add("vote.sync.ballot.b32", "i32", "pred", "OP $1, !$2, -1;")
add("vote.sync.{all,any,uni}.pred", "pred", "i32", "{ .reg .pred p; setp.lt.u32 p, $2, 256; OP $1, p, -1; }")
add("match.any.sync.b32", "i32", "few", "OP $1, $2, -1;")
add("match.all.sync.b32", "i32 pred", "f32", "OP $1|$2, $3, -1;")
add("redux.sync.{add.s32,min.s32,max.u32,and.b32,or.b32,xor.b32}", "i32", "i32", "OP $1, $2, -1;")
add("movmatrix.sync.aligned.m8n8.trans.b16", "i32", "i32")
local FOUR = ("i32 "):rep(4)
add("ldmatrix.sync.aligned.m8n8.x4{,.trans}.shared.b16", FOUR, FOUR,
  "st.shared.v4.b32 [%shared], {$5, $6, $7, $8}; bar.warp.sync -1; "
  .. "OP {$1, $2, $3, $4}, [%shared]; bar.warp.sync -1;")
add("stmatrix.sync.aligned.m8n8.x4{,.trans}.shared.b16", FOUR, FOUR,
  "bar.warp.sync -1; OP [%shared], {$5, $6, $7, $8}; bar.warp.sync -1; "
  .. "ld.shared.v4.b32 {$1, $2, $3, $4}, [%shared];")

--- Sums of small integers are exact, so those forms test where each element lies.
local function mma(shape, types, factor, sum, a, b, c, bound)
  local code = ("OP {%s}, {%s}, {%s}, {%s};")
    :format(places(1, c), places(c + 1, a), places(c + a + 1, b), places(c + a + b + 1, c))
  add(("mma.sync.aligned.%s.row.col.%s%s"):format(shape, types, bound and " rounding" or ""),
    (sum:gsub("^.*_", "") .. " "):gsub("f16", "f16x2"):rep(c),
    (factor .. " "):rep(a + b) .. (sum .. " "):rep(c), code, bound)
end
for _, half in ipairs {"f16", "bf16"} do
  local types = ("f32.%s.%s.f32"):format(half, half)
  mma("m16n8k8", types, "small_" .. half, "small_f32", 2, 1, 4)
  mma("m16n8k16", types, "small_" .. half, "small_f32", 4, 2, 4)
  mma("m16n8k16", types, "mild_" .. half, "mild_f32", 4, 2, 4, {0, 2 ^ -17})
end
mma("m16n8k16", "f16.f16.f16.f16", "small_f16", "small_f16", 4, 2, 2)
mma("m16n8k4", "f32.tf32.tf32.f32", "small_f32", "small_f32", 2, 1, 4)
mma("m16n8k8", "f32.tf32.tf32.f32", "mild_f32", "mild_f32", 4, 2, 4, {0, 2 ^ -17})
mma("m16n8k32", "f32.e4m3.e5m2.f32", "small_e5m2", "small_f32", 4, 2, 4, {2 ^ -10, 2 ^ -4})
mma("m8n8k4", "f64.f64.f64.f64", "mild_f64", "mild_f64", 1, 1, 2)
mma("m16n8k8", "f64.f64.f64.f64", "small_f64", "small_f64", 4, 2, 4)
mma("m8n8k16", "s32.s8.u8.s32", "i32", "i32", 1, 1, 2)
mma("m16n8k32", "{,satfinite.}s32.s8.s8.s32", "i32", "shift", 4, 2, 4)
mma("m16n8k64", "s32.s4.u4.s32", "i32", "shift", 4, 2, 4)
mma("m16n8k256", "s32.b1.b1.s32.and.popc", "i32", "shift", 4, 2, 4)

return forms
