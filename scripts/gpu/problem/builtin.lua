--- Makes a problem of a built-in op and the options of gpu.conformance.
local Problem = require "gpu.problem"
local fp8 = require "gpu.reference.fp8"
local native = require "gpu.native"
local ops = require "gpu.problem.ops"
local options = require "gpu.options"
local tables = require "gpu.tables"

local builtin = {}

local CALLER = "conformance"

local RULES = {
  dtype = {choices = {"f16", "bf16", "f32", "f64", "i8", "e4m3", "e5m2"}, default = "f32"},
  b_dtype = {choices = {"e4m3", "e5m2"}},
  out_dtype = {choices = {"f16", "bf16", "f32", "f64", "i32"}},
  layout = {type = "table"},
  vary = {type = "boolean|table"},
  exact = {type = "boolean", default = true},
}

local LARGEST_SIZE = 1 << 20
local INTEGER_ADDENDS = {min = -(1 << 15), max = 1 << 15} -- so that no scaled sum overflows
local SCALES = {scale_a = true, scale_b = true}
local SCALE_LIMITS = {dtype = "f32", min = 1, max = 4} -- which leave small integers whole
-- Of gemm's own cases, only those that need a GPU have several square blocks both down and across.
local SQUARE_BLOCK_CASES = {scale_a = {m = 257, n = 2, k = 130}, scale_b = {m = 2, n = 257, k = 130}}

--- The dimensions of an operand, from the outermost in memory to the innermost.
local ORDERS = {columns = {2, 1}, channels_last = {1, 3, 4, 2}}

--- An operand in a layout, as a view of the contiguous tensor that `make` gives.
local function laid_out(make, shape, dtype, layout)
  local stored, inverse = tables.merge(shape), {}
  for i, dim in ipairs(ORDERS[layout] or {}) do
    stored[i], inverse[dim] = shape[dim], i
  end
  local tensor = make(stored, dtype)
  return #inverse > 0 and tensor:permute(inverse) or tensor
end

local function subset(fields, names)
  local chosen = {}
  for _, name in ipairs(names) do
    chosen[name] = fields[name]
  end
  return chosen
end

--- A case's options as the op itself takes them.
local function op_options(name, d, p)
  local opts = subset(p, tables.sorted_keys(ops[name].rules))
  opts.groups = p.groups == "depthwise" and p.c or opts.groups
  opts.bias, opts.out = d.bias, d[ops[name].operands[3]]
  opts.scale_a, opts.scale_b = d.scale_a, d.scale_b
  return opts
end

local function setup_of(name, b_dtype, out_dtype, layout)
  return function(p, draw)
    local operands, shapes, d = ops[name].operands, ops[name].shapes(p), {}
    local dtypes = {[operands[1]] = p.dtype, [operands[2]] = b_dtype or p.dtype}
    for _, operand in ipairs(tables.sorted_keys(shapes)) do
      local function make(shape, dtype)
        if operand == operands[3] and (p.beta or 0) == 0 then
          return native.empty(shape, {dtype = dtype})
        end
        return draw(shape, SCALES[operand] and SCALE_LIMITS
          or tables.merge(dtype == "i32" and INTEGER_ADDENDS or {}, {dtype = dtype}))
      end
      d[operand] = laid_out(make, shapes[operand], dtypes[operand] or out_dtype, layout[operand])
    end
    return d
  end
end

local function reference_of(name)
  return function(d, p)
    local operands, opts = ops[name].operands, op_options(name, d, p)
    opts.out = (p.beta or 0) ~= 0 and opts.out or nil
    local a, b, out = d[operands[1]], d[operands[2]], operands[3]
    if ops[name].takes_shape then
      return {[out] = native[name](a, b, d[out].shape, opts)}
    end
    return {[out] = native[name](a, b, opts)}
  end
end

local function least_common_multiple(a, b)
  local multiple = a
  while multiple % b ~= 0 do
    multiple = multiple + a
  end
  return multiple
end

local function fit_of(op, multiple_of)
  return function(p)
    for _, size in ipairs(op.sizes) do
      local limits = op.limits(size, p)
      local unit = least_common_multiple(multiple_of[size] or 1, limits.unit or 1)
      p[size] = limits.exactly or (math.max(p[size], limits.least or 1) + unit - 1) // unit * unit
    end
    return p
  end
end

local function read_layout(op, given, usual)
  local rules, p = {}, tables.merge(usual)
  for _, size in ipairs(op.sizes) do
    p[size] = 1
  end
  for operand, shape in pairs(op.shapes(p)) do
    local other = #shape == 2 and "columns" or #shape == 4 and "channels_last" or nil
    rules[operand] = {choices = {"rows", other}}
  end
  return options.check(CALLER .. ": layout", given, rules)
end

--- The values of each of the op's options. With `vary = true`, those that were given stay as they are.
local function read_vary(op, checked, given)
  local known, vary = tables.sorted_keys(op.varied), {}
  for option in pairs(op.rules) do
    vary[option] = checked[option] ~= nil and {checked[option]} or nil
  end
  for _, option in pairs(checked.vary == true and known or checked.vary or {}) do
    options.argument(CALLER, "each item of vary", option, {choices = known})
    if given[option] == nil then
      vary[option] = op.varied[option]
    elseif checked.vary ~= true then
      options.fail("%s: option '%s' is both given and varied", CALLER, option)
    end
  end
  return vary
end

--- The op is the judge of its own options: it sees them on an empty batch.
local function check_conv_options(opts)
  if type(opts.groups) == "string" then
    options.argument(CALLER, "option 'groups', if not a number,", opts.groups, {choices = {"depthwise"}})
  end
  local x, w = native.empty({0, 1, 1, 1}, {device = "cpu"}), native.empty({1, 1, 1, 1}, {device = "cpu"})
  native.conv2d(x, w, {stride = opts.stride, padding = opts.padding, dilation = opts.dilation})
end

local function check_fp8_options(opts)
  for _, name in ipairs {"b_dtype", "scale_a", "scale_b"} do
    if opts[name] and not fp8.is(opts.dtype) then
      options.fail("%s: option '%s' needs a dtype of e4m3 or e5m2, got %s", CALLER, name, opts.dtype)
    end
  end
end

--- The inputs, any scales, the output, and then the sizes.
local function signature_of(op, opts)
  local names = {op.operands[1], op.operands[2]}
  for _, name in ipairs(tables.sorted_keys(SCALES)) do
    names[#names + 1] = opts[name] and name or nil
  end
  names[#names + 1] = op.operands[3]
  return table.move(op.sizes, 1, #op.sizes, #names + 1, names)
end

--- The options that conformance takes for an op, beside those that it takes for any problem.
---@param name any
---@return table<string, gpu.options.Rule>
function builtin.rules(name)
  options.argument(CALLER, "the op", name, {choices = tables.sorted_keys(ops)})
  return tables.merge(RULES, ops[name].rules)
end

--- The values of an op's options that a report need not mention.
---@param name string
---@return table
function builtin.usual(name)
  local usual = {bias = false}
  for option, rule in pairs(ops[name].rules) do
    usual[option] = rule.default or usual[option]
  end
  return usual
end

--- The problem of computing an op.
---@param name string
---@param checked table options that have met `builtin.rules`, with their defaults
---@param given table the same as the user wrote them
---@return gpu.Problem
function builtin.problem(name, checked, given)
  local op, sizes, cases = ops[name], {}, {}
  local out_dtype = checked.out_dtype or checked.dtype == "i8" and "i32"
    or fp8.is(checked.dtype) and fp8.RESULT or checked.dtype
  check_fp8_options(checked)
  if (checked.dtype == "i8") ~= (out_dtype == "i32") then
    options.fail("%s: inputs of %s cannot give %s", CALLER, checked.dtype, out_dtype)
  elseif op.takes_shape and checked.dtype == "i8" then
    options.fail("%s: %s takes only floats, got i8", CALLER, name)
  elseif op.rules.stride then
    check_conv_options(checked)
  end
  for place, size in ipairs(op.sizes) do
    sizes[size] = {1, LARGEST_SIZE}
    for i, case in ipairs(op.cases) do
      cases[i] = tables.merge(cases[i] or {}, {[size] = case[place]})
    end
  end
  for _, scale in ipairs(tables.sorted_keys(SCALES)) do
    cases[#cases + 1] = checked[scale] == "square_blocks" and SQUARE_BLOCK_CASES[scale] or nil
  end
  local usual = tables.merge(builtin.usual(name), subset(checked, tables.sorted_keys(SCALES)))
  return Problem.new {
    name = name,
    sizes = sizes,
    cases = cases,
    signature = signature_of(op, checked),
    vary = read_vary(op, checked, given),
    fit = op.limits and fit_of(op, checked.multiple_of or {}),
    setup = setup_of(name, checked.b_dtype, out_dtype, read_layout(op, checked.layout, usual)),
    reference = reference_of(name),
  }
end

--- A candidate for that problem, from a function that takes what the op takes.
---@param name string
---@param fn fun(a: gpu.Tensor, b: gpu.Tensor, out: gpu.Tensor, opts: table)
---@return fun(d: table, p: table)
function builtin.candidate(name, fn)
  return function(d, p)
    local operands = ops[name].operands
    fn(d[operands[1]], d[operands[2]], d[operands[3]], op_options(name, d, p))
  end
end

return builtin
