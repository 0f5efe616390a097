--- The data of one case, and its answer. Both stay on the CPU, where a check compiles nothing and owes
--- nothing to the device under test.
---
--- To keep that quick, a large case repeats itself: the first input is a few rows (or samples) over and over,
--- so the output is too, and only those few have their answer worked out.
local cases = require "gpu.conformance.cases"
local check = require "gpu.check"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local place = require "gpu.conformance.place"
local reference = require "gpu.reference"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

---@class gpu.conformance.Problem
---@field spec gpu.conformance.Spec
---@field data "integers"|"reals"
---@field options table the op's own, but for tensors
---@field period integer the rows after which it repeats; all of them in a small case
---@field stored table<string, gpu.Tensor> what each operand holds before the kernel runs, as it is stored
---@field loose gpu.Expectation for the first period, with the op's usual bound
---@field want gpu.Expectation for the first period
local Problem = {}
Problem.__index = Problem

local DRAWS = {}

--- -3 to 3 without 0, so that every term counts.
function DRAWS.integers(shape, opts)
  local drawn <close> = native.randint(-3, 2, shape, opts)
  return native.where(drawn:eq(0), 3, drawn)
end

function DRAWS.reals(shape, opts)
  return opts.dtype:find("^i") and native.randint(-128, 127, shape, opts) or native.randn(shape, opts)
end

local function blank(shape, dtype)
  return native.empty(shape, {dtype = dtype, device = "cpu"})
end

--- Fills `t` with the rows of `rows`, over and over.
local function fill_repeating(t, rows)
  for first = 1, #t, #rows do
    local length = math.min(#rows, #t - first + 1)
    t:narrow(1, first, length):copy(rows:narrow(1, 1, length))
  end
  return t
end

--- Sums of small integers are exact in any order. Only a 16-bit result may be too narrow to hold them.
local function exactly(want, dtype)
  local info = native.dtype_info(dtype)
  if info.kind ~= "float" then
    return want
  end
  local rounded = want.value:abs():gt(0.5 / info.epsilon)
  return expectation.new {value = want.value, bound = native.where(rounded, want.bound, 0)}
end

--- Draws the data. The same case always gets the same.
---@param spec gpu.conformance.Spec
---@param case gpu.conformance.Case
---@param data "integers"|"reals"
---@return gpu.conformance.Problem
function Problem.new(spec, case, data)
  local op, rows = spec.op, case.sizes[spec.op.dims[1]]
  local self = setmetatable({spec = spec, data = data, stored = {}}, Problem)
  self.options = cases.options(op, case)
  self.period = cases.is_large(op, case) and math.min(op.period, rows) or rows

  local shapes = op.shapes(case.sizes, self.options)
  local periods = op.shapes(tables.merge(case.sizes, {[op.dims[1]] = self.period}), self.options)
  local draw = {generator = native.generator(1), impl = "philox", device = "cpu"}
  for _, name in ipairs(tables.sorted_keys(shapes)) do
    draw.dtype = (name == op.names[1] or name == op.names[2]) and spec.dtype or spec.out_dtype
    local stored = blank(place.stored_shape(shapes[name], spec.layout[name]), draw.dtype)
    if name == op.names[3] and not self:reads_out() then
      native.poison(stored)
    else
      fill_repeating(place.view(stored, spec.layout[name]), DRAWS[data](periods[name], draw))
    end
    self.stored[name] = stored
  end
  self.loose = self:answer(self.stored)
  self.want = data == "integers" and spec.exact and exactly(self.loose, spec.out_dtype) or self.loose
  return self
end

--- Whether what the output held beforehand is part of the answer.
---@return boolean
function Problem:reads_out()
  return (self.options.beta or 0) ~= 0
end

--- The arguments of a kernel: the inputs, the output, and the options as the op would take them.
---@param stored table<string, gpu.Tensor>
---@return gpu.Tensor, gpu.Tensor, gpu.Tensor, table
function Problem:arguments(stored)
  local views = {}
  for i, name in ipairs(self.spec.op.names) do
    views[i] = place.view(stored[name], self.spec.layout[name])
  end
  local opts = tables.merge(self.options, {out = views[3]})
  opts.bias = stored.bias
  return views[1], views[2], views[3], opts
end

--- The answer of the first period for these operands.
---@param stored table<string, gpu.Tensor>
---@return gpu.Expectation
function Problem:answer(stored)
  local first, second, out, opts = self:arguments(stored)
  opts.out, opts.slack = out:narrow(1, 1, self.period), self.spec.slack
  return reference[self.spec.name](first:narrow(1, 1, self.period), second, opts)
end

--- An answer of the first period, repeated to the shape of a whole result.
---@param want gpu.Expectation
---@param shape integer[]
---@return gpu.Expectation
function Problem:whole(want, shape)
  return shape[1] == self.period and want or expectation.new {
    value = fill_repeating(blank(shape, "f64"), want.value),
    bound = fill_repeating(blank(shape, "f64"), want.bound),
    norm_bound = want.norm_bound and want.norm_bound * math.sqrt(math.ceil(shape[1] / self.period)),
  }
end

--- Whether a whole result is right. Periods of real values may differ by the order of their sums, so only the
--- first is looked at: it shows the precision, and the integers show all else.
---@param got gpu.Tensor
---@param want? gpu.Expectation of the first period; the problem's own unless given
---@return boolean
function Problem:passes(got, want)
  want = want or self.want
  local rest = #got - self.period
  local ok = check.check(got:narrow(1, 1, self.period), want)
  if not ok or rest == 0 or self.data == "reals" then
    return ok
  end
  local changes <close> = tensors.changes(got:narrow(1, self.period + 1, rest), got:narrow(1, 1, rest))
  return tensors.count(changes) == 0 or (check.check(got, self:whole(want, got.shape)))
end

return Problem
