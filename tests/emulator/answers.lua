--- Runs every form of forms.lua in one kernel, on a GPU or on the emulator, and compares results.
local forms = require "emulator.forms"
local native = require "gpu.native"
local new_scratch = require "gpu.scratch"
local operands = require "emulator.operands"
local system = require "gpu.system"

local COUNT, COLUMNS, KINDS = operands.COUNT, operands.COLUMNS, operands.KINDS
local BLOCK, SAMPLE_STEP = 128, 67

local answers = {forms = forms}

--- Where the GPU's answers are kept: a digest for each exact form, and a sample of each other form's results.
answers.PATH = system.parent(assert(system.real_path(debug.getinfo(1, "S").source:sub(2)))) .. "/answers.txt"

local HEAD = ([[
.version 8.4
.target sm_90
.address_size 64
.visible .entry forms(.param .u64 sources, .param .u64 results, .param .u64 cells) {
.shared .align 16 .b8 tiles[%d];
.reg .b64 %%sources, %%results, %%global, %%offset;
.reg .b32 %%thread, %%block, %%shared, %%word;
mov.u32 %%thread, %%tid.x; mov.u32 %%block, %%ctaid.x; mov.u32 %%shared, tiles;
mad.lo.u32 %%shared, %%thread, 16, %%shared; mad.lo.u32 %%thread, %%block, %d, %%thread;
mul.wide.u32 %%offset, %%thread, 8;
ld.param.u64 %%sources, [sources]; ld.param.u64 %%results, [results]; ld.param.u64 %%global, [cells];
add.u64 %%sources, %%sources, %%offset; add.u64 %%results, %%results, %%offset;
add.u64 %%global, %%global, %%offset;
]]):format(16 * BLOCK, BLOCK)

--- Where source `n` of a form starts in its kind's list. Past the columns, they are used again, shifted.
local function start_of(n)
  return (n - 1) % COLUMNS * COUNT + (n - 1) // COLUMNS * 37
end

local function text_of(form, start_of_kind, first_row)
  local lines, outs = {"{"}, #form.results
  local function emit(...)
    lines[#lines + 1] = string.format(...)
  end
  for i = 1, outs + #form.sources do
    local kind = form.results[i] or form.sources[i - outs]
    local bits = KINDS[kind].bits
    emit(".reg .%s v%d;", bits == 1 and "pred" or "b" .. bits, i)
    if i > outs then
      local at = 8 * (start_of_kind(kind) + start_of(i - outs))
      emit("ld.volatile.global.b%d %s, [%%sources+%d];", bits == 1 and 32 or bits,
        bits == 1 and "%word" or "v" .. i, at)
      emit(bits == 1 and "setp.ne.u32 v%d, %%word, 0;" or "", i)
    end
  end
  emit("%s", (form.code:gsub("%$", "v")))
  for i, kind in ipairs(form.results) do
    local bits = KINDS[kind].bits
    emit(bits == 1 and "selp.u32 %%word, 1, 0, v%d;" or "", i)
    emit("st.global.b%d [%%results+%d], %s;", bits == 1 and 32 or bits, 8 * COUNT * (first_row + i - 1),
      bits == 1 and "%word" or "v" .. i)
  end
  return table.concat(lines, "\n") .. "\n}\n"
end

--- All NaNs count as one.
local function with_one_nan(rows, kind)
  local float = KINDS[kind:gsub("x2$", "")]
  for shift = 0, float.exponent and KINDS[kind].bits - 1 or -1, float.bits do
    local all = (1 << float.bits - 1) - 1
    local is_nan = (rows >> shift & all):gt(all >> float.fraction << float.fraction)
    rows = gpu.where(is_nan, (rows | all << shift) & ~(all + 1 << shift), rows)
  end
  return rows
end

local kernel, sources, starts, row_count

local function prepare()
  local parts, list = {HEAD}, {}
  starts, row_count = {}, 0
  local function start_of_kind(kind)
    if not starts[kind] then
      starts[kind] = #list
      for _ = 1, 2 do -- the second copy is for the shifted columns to run into
        table.move(operands.of(kind), 1, COLUMNS * COUNT, #list + 1, list)
      end
    end
    return starts[kind]
  end
  for _, form in ipairs(forms) do
    parts[#parts + 1] = text_of(form, start_of_kind, row_count)
    row_count = row_count + #form.results
  end
  local scratch <close> = assert(new_scratch())
  assert(system.write_file(scratch.path .. "/forms.ptx", table.concat(parts) .. "ret;\n}\n"))
  kernel = gpu.kernel {file = scratch.path .. "/forms.ptx", arch = "sm_90"}
  sources = gpu.tensor(list, {dtype = "i64", device = "cpu"})
end

--- By form, its results' bits: a row for each, on the CPU. `device` is "cpu" for the emulator.
function answers.run(device)
  if not kernel then
    prepare()
  end
  local wanted = {dtype = "i64", device = "cpu"}
  local all, cells = gpu.zeros({row_count, COUNT}, wanted):to(device), gpu.zeros({COUNT}, wanted):to(device)
  kernel:launch({grid = COUNT // BLOCK, block = BLOCK}, sources:to(device), all, cells)
  local by_form, row = {}, 1
  all = all:to("cpu")
  for _, form in ipairs(forms) do
    by_form[form], row = with_one_nan(all:narrow(1, row, #form.results), form.results[1]), row + #form.results
  end
  return by_form
end

--- The operands of a thread, counted from 0, in hexadecimal.
function answers.sources_of(form, thread)
  local texts = {}
  for n, kind in ipairs(form.sources) do
    texts[n] = ("%x"):format(sources[starts[kind] + start_of(n) + thread + 1])
  end
  return table.concat(texts, " ")
end

--- An infinity counts as the next number past the largest.
local function value_of(bits, kind)
  local float = KINDS[kind]
  local exponent = bits >> float.fraction & (1 << float.exponent) - 1
  local fraction = bits & (1 << float.fraction) - 1
  if exponent == (1 << float.exponent) - 1 and fraction > 0 then
    return nil
  end
  local power = math.max(exponent, 1) + 1 - (1 << float.exponent - 1)
  local size = (fraction / 2 ^ float.fraction + math.min(exponent, 1)) * 2.0 ^ power
  return bits >> float.bits - 1 == 1 and -size or size
end

--- Whether two results of a form are the same, or within its bound.
function answers.agree(form, got, want)
  if got == want or not form.bound then
    return got == want
  end
  local a, b = value_of(got, form.results[1]), value_of(want, form.results[1])
  return a and b and math.abs(a - b) <= form.bound[1] * math.abs(b) + form.bound[2] or false
end

--- What is kept of a form's results.
function answers.summary(form, rows)
  local all, kept = rows:contiguous():view {rows:numel()}:totable(), {}
  if not form.bound then
    return native.digest(string.pack(("j"):rep(#all), table.unpack(all))):sub(-12)
  end
  for i = 1, COUNT, SAMPLE_STEP do
    kept[#kept + 1] = ("%x"):format(all[i])
  end
  return table.concat(kept, " ")
end

--- Whether the emulator's results match what was kept of a GPU's.
function answers.match(form, rows, kept)
  local own = answers.summary(form, rows)
  if not form.bound then
    return own == kept
  end
  local next_kept = kept:gmatch("%x+")
  for bits in own:gmatch("%x+") do
    if not answers.agree(form, tonumber(bits, 16), tonumber(next_kept() or "0", 16)) then
      return false
    end
  end
  return true
end

return answers
