--- The data of one case, and its answer. All but the largest are kept and judged on the CPU, where a check
--- compiles nothing and owes nothing to the device under test.
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local options = require "gpu.options"
local place = require "gpu.conformance.place"
local reference = require "gpu.reference"

---@class gpu.conformance.Problem
---@field spec gpu.conformance.Spec
---@field options table the op's own, but for tensors
---@field stored table<string, gpu.Tensor> what each operand holds before the kernel runs, as it is stored
---@field loose gpu.Expectation with the op's usual bound
---@field want gpu.Expectation
local Problem = {}
Problem.__index = Problem

local MOST_WORK_ON_CPU = 1 << 24

local DRAWS = {}

--- -3 to 3 without 0, so that every term counts.
function DRAWS.integers(shape, opts)
  local drawn <close> = native.randint(-3, 2, shape, opts)
  return native.where(drawn:eq(0), 3, drawn)
end

function DRAWS.reals(shape, opts)
  return opts.dtype:find("^i") and native.randint(-128, 127, shape, opts) or native.randn(shape, opts)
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
  local op = spec.op
  local opts = options.merge(case.options, op.resolve and op.resolve(case.sizes, case.options) or {})
  local draw = {generator = native.generator(1), impl = "philox"}
  draw.device = op.work(case.sizes) > MOST_WORK_ON_CPU and native.device() or "cpu"
  local shapes, stored = op.shapes(case.sizes, opts), {}
  for _, name in ipairs(options.sorted_keys(shapes)) do
    draw.dtype = (name == op.names[1] or name == op.names[2]) and spec.dtype or spec.out_dtype
    stored[name] = DRAWS[data](place.stored_shape(shapes[name], spec.layout[name]), draw)
  end
  local self = setmetatable({spec = spec, options = opts, stored = stored}, Problem)
  if not self:reads_out() then
    native.poison(stored[op.names[3]])
  end
  self.loose = self:answer(stored)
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
  local opts = options.merge(self.options, {out = views[3]})
  opts.bias = stored.bias
  return views[1], views[2], views[3], opts
end

--- The answer for these operands.
---@param stored table<string, gpu.Tensor>
---@return gpu.Expectation
function Problem:answer(stored)
  local first, second, _, opts = self:arguments(stored)
  opts.slack = self.spec.slack
  return reference[self.spec.name](first, second, opts)
end

return Problem
