--- Runs a gemv on small integers, whose answer is exact, in operands of many layouts.
--- Each operand lies in a larger buffer: NaN round the inputs shows a stray read, and the whole of the
--- output's buffer is compared, which shows a stray write.
local inspect = require "gpu.inspect"
local support = require "support"

local cases = {}

cases.DTYPES = {"f16", "bf16", "f32", "f64"}

--- Each gives the shape of a buffer, and how to view it as a matrix that is stored by lines.
local MATRICES = {}

function MATRICES.dense(lines, length)
  return {lines, length}, function(buffer) return buffer end
end

function MATRICES.padded(lines, length) -- lines stay aligned
  return {lines + 1, length // 16 * 16 + 16}, function(buffer) return buffer[{{1, lines}, {1, length}}] end
end

function MATRICES.shifted(lines, length) -- starts one element into its buffer
  local count = lines * length
  return {count + 2}, function(buffer) return buffer:narrow(1, 2, count):view {lines, length} end
end

function MATRICES.gapped(lines, length) -- no stride is 1
  return {lines, length, 2}, function(buffer) return buffer:select(3, 1) end
end

function MATRICES.repeated(lines, length) -- one line stands for all
  return {1, length}, function(buffer) return buffer:expand {lines, length} end
end

--- The same layouts serve vectors, as matrices of one line or, to repeat an element, of one column.
local function vector(layout, length)
  local repeated = layout == "repeated"
  local shape, view = MATRICES[layout](repeated and length or 1, repeated and 1 or length)
  return shape, function(buffer) return view(buffer):select(repeated and 2 or 1, 1) end
end

local function filled(layout, dtype, surround, shape, view)
  local buffer = gpu.full(shape, surround, {dtype = dtype, device = "cpu"})
  local elements = layout == "repeated" and buffer or view(buffer)
  elements:copy(gpu.randint(-2, 2, elements.shape, {dtype = dtype, device = "cpu"}))
  return buffer, view
end

local function matrix(case, dtype)
  local m, n, layout = case[1], case[2], case.a or "dense"
  if not case.by_columns then
    return filled(layout, dtype, 0 / 0, MATRICES[layout](m, n))
  end
  local buffer, view = filled(layout, dtype, 0 / 0, MATRICES[layout](n, m))
  return buffer, function(t) return view(t):t() end
end

--- `case` is {m, n} with any of dtype, alpha, beta, by_columns, and the layouts a, x and out.
--- Raises if the answer is wrong. Returns false, and why, if the implementation does not support the case.
function cases.try(impl, case)
  local dtype, device = case.dtype or "f32", case.device or gpu.device()
  local a, view_a = matrix(case, dtype)
  local x, view_x = filled(case.x, dtype, 0 / 0, vector(case.x or "dense", case[2]))
  local want, view_out = filled(case.out, dtype, 99, vector(case.out or "padded", case[1]))
  if not case.beta then
    view_out(want):fill(0 / 0)
  end

  local got = want:clone():to(device)
  local ran, why = support.is_supported(gpu.gemv, view_a(a:to(device)), view_x(x:to(device)),
    {out = view_out(got), alpha = case.alpha, beta = case.beta, impl = impl})
  if not ran then
    return false, why
  end
  gpu.gemv(view_a(a), view_x(x),
    {out = view_out(want), alpha = case.alpha, beta = case.beta, impl = "reference"})
  local wrong = want:numel() - got:to("cpu"):eq(want):to("i64"):sum():item()
  if wrong > 0 then
    error(("%d elements are wrong with %s and %s"):format(wrong, impl, inspect(case)))
  end
  return true
end

--- The same, for a case that must be supported.
function cases.check(impl, case)
  local ran, why = cases.try(impl, case)
  if not ran then
    error(("%s, with %s"):format(why, inspect(case)))
  end
end

--- What each implementation may refuse. One that is not named here must take every problem.
local LIMITS = {
  naive = {dtypes = {"f32"}},
  coalesced = {dtypes = {"f32"}, columns = true},
  constant = {dtypes = {"f32"}, columns = true, dense_x = true},
  shared = {dtypes = {"f32"}, columns = true},
  cublas = {blas = true},
  openblas = {dtypes = {"f32", "f64"}, blas = true},
}

--- The dtypes that an implementation must take.
function cases.dtypes_of(name)
  return LIMITS[name] and LIMITS[name].dtypes or cases.DTYPES
end

--- Checks a case, unless it is beyond the implementation's stated limits and is refused.
function cases.check_within_limits(name, case)
  local limits = LIMITS[name] or {}
  local excused = limits.columns and (not case.by_columns or case.a == "gapped")
    or limits.dense_x and (case.x == "gapped" or case.x == "repeated" or case[2] > 16384)
    or limits.blas and (case.a == "gapped" or case.a == "repeated" or case.x == "repeated")
  return (excused and cases.try or cases.check)(name, case)
end

return cases
