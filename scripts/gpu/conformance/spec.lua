--- Reads the arguments of gpu.conformance.
local native = require "gpu.native"
local ops = require "gpu.conformance.ops"
local options = require "gpu.options"
local place = require "gpu.conformance.place"
local tables = require "gpu.tables"

local CALLER = "conformance"

---@class gpu.ConformanceOptions These, and the op's own options, which then hold for every case.
---@field dtype? "f16"|"bf16"|"f32"|"f64"|"i8" of the inputs; "f32" unless given
---@field out_dtype? gpu.DType the inputs' unless given, and i32 for i8
---@field multiple_of? table<string, integer> by size: the kernel takes only whole tiles
---@field fixed? table<string, integer> by size: the kernel takes only this value
---@field where? fun(sizes: table<string, integer>): boolean any other limit on the sizes
---@field layout? table<string, "rows"|"columns"|"channels_last"> by operand; "rows" unless given
---@field vary? true|string[] the op's options that the kernel honours; true is all of them
---@field exact? boolean false if small integers need not give the exact answer, as with Winograd's method
---@field slack? number multiplies the bounds
---@field timeout? number seconds for one case; 30 unless given
---@field isolate? boolean false runs the kernel in this process
---@field [string] any

---@class gpu.conformance.Spec: gpu.ConformanceOptions
---@field name string
---@field op gpu.conformance.Op
---@field options table the op's own
---@field vary string[]

local RULES = {
  dtype = {choices = {"f16", "bf16", "f32", "f64", "i8"}, default = "f32"},
  out_dtype = {choices = {"f16", "bf16", "f32", "f64", "i32"}},
  multiple_of = {type = "table"},
  fixed = {type = "table"},
  where = {type = "function"},
  layout = {type = "table"},
  vary = {type = "boolean|table"},
  exact = {type = "boolean", default = true},
  slack = {type = "number", above = 0},
  timeout = {type = "number", above = 0, default = 30},
  isolate = {type = "boolean", default = true},
}

local LARGEST_UNIT, LARGEST_FIXED = 1024, 1 << 16

local function read_sizes(op, name, given, most)
  local rules = {}
  for _, dim in ipairs(op.dims) do
    rules[dim] = {type = "integer", min = 1, max = most}
  end
  return options.check(CALLER .. ": " .. name, given, rules)
end

local function read_layout(op, given)
  local rules, ones, plain = {}, {}, {}
  for _, dim in ipairs(op.dims) do
    ones[dim] = 1
  end
  for name, rule in pairs(op.rules) do
    plain[name] = rule.default
  end
  for name, shape in pairs(op.shapes(ones, plain)) do
    rules[name] = {choices = place.layouts(#shape), default = "rows"}
  end
  return options.check(CALLER .. ": layout", given, rules)
end

--- With `true`, the options that were given stay as they are.
local function read_vary(op, vary, given)
  local known, names = tables.sorted_keys(op.varied), {}
  if vary == true then
    for _, name in ipairs(known) do
      names[#names + 1] = given[name] == nil and name or nil
    end
    return names
  end
  for _, name in pairs(vary or {}) do
    names[#names + 1] = options.argument(CALLER, "each item of vary", name, {choices = known})
    if given[name] ~= nil then
      options.fail("%s: option '%s' is both given and varied", CALLER, name)
    end
  end
  return names
end

--- The op is the judge of its own options: it sees them on an empty batch.
local function check_conv_options(opts)
  if type(opts.groups) == "string" then
    options.argument(CALLER, "option 'groups', if not a number,", opts.groups, {choices = {"depthwise"}})
  end
  local x, w = native.empty({0, 1, 1, 1}, {device = "cpu"}), native.empty({1, 1, 1, 1}, {device = "cpu"})
  native.conv2d(x, w, {stride = opts.stride, padding = opts.padding, dilation = opts.dilation})
end

--- Checks the name of the op and the options.
---@param name any
---@param opts any
---@return gpu.conformance.Spec
local function read(name, opts)
  local op = ops[options.argument(CALLER, "the op", name, {choices = tables.sorted_keys(ops)})]
  local spec = options.check(CALLER, opts, tables.merge(RULES, op.rules))
  spec.name, spec.op, spec.options = name, op, {}
  for option in pairs(op.rules) do
    spec.options[option] = spec[option]
  end
  if op == ops.conv2d then
    check_conv_options(spec.options)
  end
  spec.out_dtype = spec.out_dtype or spec.dtype == "i8" and "i32" or spec.dtype
  if (spec.dtype == "i8") ~= (spec.out_dtype == "i32") then
    options.fail("%s: inputs of %s cannot give %s", CALLER, spec.dtype, spec.out_dtype)
  end
  spec.multiple_of = read_sizes(op, "multiple_of", spec.multiple_of, LARGEST_UNIT)
  spec.fixed = read_sizes(op, "fixed", spec.fixed, LARGEST_FIXED)
  spec.layout = read_layout(op, spec.layout)
  spec.vary = read_vary(op, spec.vary, opts or {})
  return spec
end

return read
