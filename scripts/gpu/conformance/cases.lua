--- The cases to run: an op's list of shapes, fitted to what the kernel says it takes.
local inspect = require "gpu.inspect"
local tables = require "gpu.tables"

local cases = {}

--- One problem of a conformance run.
---@class gpu.conformance.Case
---@field sizes gpu.conformance.Sizes
---@field options table the op's own

local function least_common_multiple(a, b)
  local multiple = a
  while multiple % b ~= 0 do
    multiple = multiple + a
  end
  return multiple
end

--- The case with the least sizes, no smaller than those given, that both the op and the kernel take.
---@param spec gpu.conformance.Spec
---@param sizes gpu.conformance.Sizes
---@param opts table
---@return gpu.conformance.Case? case nil if there is none
function cases.fit(spec, sizes, opts)
  local fitted = {}
  for _, dim in ipairs(spec.op.dims) do
    local limits = spec.op.limits and spec.op.limits(dim, fitted, opts) or {}
    local unit = least_common_multiple(spec.multiple_of[dim] or 1, limits.unit or 1)
    local least = math.max(limits.least or 1, 1)
    local size = limits.exactly or spec.fixed[dim] or (math.max(sizes[dim], least) + unit - 1) // unit * unit
    if size < least or size % unit ~= 0 or size ~= (spec.fixed[dim] or size) then
      return nil
    end
    fitted[dim] = size
  end
  return (not spec.where or spec.where(tables.merge(fitted))) and {sizes = fitted, options = opts} or nil
end

--- Whether a case is too large for the CPU to work out in full in a moment.
---@param op gpu.conformance.Op
---@param case gpu.conformance.Case
---@return boolean
function cases.is_large(op, case)
  return op.work(case.sizes) > 1 << 22
end

--- The options of a case as its op takes them, but for tensors.
---@param op gpu.conformance.Op
---@param case gpu.conformance.Case
---@return table
function cases.options(op, case)
  return tables.merge(case.options, op.resolve and op.resolve(case.sizes, case.options) or {})
end

--- The options of a case that differ from the op's defaults.
local function unusual_options(op, case)
  local parts = {}
  for _, name in ipairs(tables.sorted_keys(case.options)) do
    local value = case.options[name]
    if value and value ~= op.rules[name].default then
      parts[#parts + 1] = ("%s = %s"):format(name, inspect(value))
    end
  end
  return parts
end

--- A case in words: "m = 3, n = 5, k = 7, beta = 1". No two cases share them.
---@param op gpu.conformance.Op
---@param case gpu.conformance.Case
---@return string
function cases.text(op, case)
  local parts = {}
  for i, dim in ipairs(op.dims) do
    parts[i] = ("%s = %d"):format(dim, case.sizes[dim])
  end
  return table.concat(parts, ", ") .. table.concat({"", table.unpack(unusual_options(op, case))}, ", ")
end

--- Small numbers of the kernel's own tiles, which rounding the other shapes up would make all alike.
local TILE_COUNTS = {{2, 2, 2}, {1, 2, 3}, {3, 1, 2}, {2, 3, 1}}

local function wanted_sizes(spec, with_large)
  local dims, list = spec.op.dims, {}
  local function add(rows, size_of)
    for _, row in ipairs(rows) do
      local sizes = {}
      for i, dim in ipairs(dims) do
        sizes[dim] = size_of and size_of(row, i, dim) or row[i]
      end
      list[#list + 1] = sizes
    end
  end
  add(spec.op.listed)
  add(TILE_COUNTS, function(row, i, dim) return row[(i - 1) % #row + 1] * (spec.multiple_of[dim] or 1) end)
  add(with_large and spec.op.large or {})
  return list
end

--- Every case, from the smallest up.
---@param spec gpu.conformance.Spec
---@param with_large boolean
---@return gpu.conformance.Case[]
function cases.list(spec, with_large)
  local list, texts, seen = {}, {}, {}
  for i, sizes in ipairs(wanted_sizes(spec, with_large)) do
    local opts = tables.merge(spec.options)
    for _, name in ipairs(spec.vary) do
      local values = spec.op.varied[name]
      opts[name] = values[(i - 1) % #values + 1]
    end
    local case = cases.fit(spec, sizes, opts)
    local text = case and cases.text(spec.op, case) or ""
    if case and not seen[text] then
      list[#list + 1], texts[case], seen[text] = case, text, true
    end
  end
  table.sort(list, function(a, b)
    local first, second = spec.op.work(a.sizes), spec.op.work(b.sizes)
    return first < second or first == second and texts[a] < texts[b]
  end)
  return list
end

return cases
