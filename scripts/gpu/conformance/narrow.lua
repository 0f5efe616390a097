--- Narrows a failure down by further runs: to the smallest case, to one operand, to a rule on the sizes.
local cases = require "gpu.conformance.cases"
local tables = require "gpu.tables"

local narrow = {}

---@class gpu.conformance.Failure: gpu.conformance.Fault
---@field case gpu.conformance.Case
---@field guard "end"|"start"

--- Runs a case with its operands in the given surroundings.
---@alias gpu.conformance.Try fun(case: gpu.conformance.Case, surround: table): gpu.conformance.Fault?

local SHRINKING_BUDGET = 3 -- of the costs below, each of which is about a second

--- A crash costs a new process, and a wrong result the passes that explain it. A race comes and goes, so
--- it is not worth following far.
local function cost(op, case, fault)
  if fault.kind == "crash" or fault.kind == "race" or fault.kind == "timeout" then
    return fault.kind == "timeout" and math.huge or 1
  end
  local outputs = 1
  for _, size in ipairs(op.shapes(case.sizes, cases.options(op, case))[op.names[3]]) do
    outputs = outputs * size
  end
  return outputs / 1e6
end

--- The same kind of fault in a case from which no option can be dropped and no size be lowered by one,
--- or as near to that as the budget allows.
---@param spec gpu.conformance.Spec
---@param try gpu.conformance.Try
---@param failure gpu.conformance.Failure
---@return gpu.conformance.Failure
function narrow.shrink(spec, try, failure)
  local spent, tried = 0, {[cases.text(spec.op, failure.case)] = true}
  local function fails_too(sizes, opts)
    sizes, opts = tables.merge(failure.case.sizes, sizes), tables.merge(failure.case.options, opts)
    local case = cases.fit(spec, sizes, opts)
    if not case or spent >= SHRINKING_BUDGET or tried[cases.text(spec.op, case)] then
      return false
    end
    tried[cases.text(spec.op, case)] = true
    local fault = try(case, {failure.guard})
    spent = spent + (fault and cost(spec.op, case, fault) or 0)
    if fault and fault.kind == failure.kind then
      failure = tables.merge(fault, {case = case, guard = failure.guard})
      return true
    end
  end

  local function bisect(dim)
    local passes = fails_too({[dim] = 1}, {}) and math.huge or 1
    while passes + 1 < failure.case.sizes[dim] do
      local middle = (passes + failure.case.sizes[dim]) // 2
      passes = fails_too({[dim] = middle}, {}) and passes or middle
    end
  end

  repeat -- a size may shrink further once another has
    local before = failure
    for _, name in ipairs(spec.vary) do
      fails_too({}, {[name] = spec.op.varied[name][1]})
    end
    for _, dim in ipairs(spec.op.dims) do
      bisect(dim)
    end
  until failure == before
  return failure
end

local SIDES = {
  ["end"] = "past the end", ["poison after"] = "past the end",
  start = "before the start", ["poison before"] = "before the start",
}

--- A crash or a wrong value may come from outside an operand. If it goes away when all have harmless margins,
--- the operand to blame is the one whose guard or poison alone brings it back.
---@param spec gpu.conformance.Spec
---@param try gpu.conformance.Try
---@param failure gpu.conformance.Failure
---@return gpu.conformance.Failure
function narrow.blame(spec, try, failure)
  local crashed = failure.kind == "crash"
  if not (crashed or failure.kind == "nan" or failure.kind == "wrong") then
    return failure
  end
  local cushioned = try(failure.case, {"margins"})
  if cushioned and cushioned.kind == "stray write" then
    return tables.merge(failure, cushioned)
  elseif cushioned and cushioned.kind == failure.kind then
    return failure
  end
  for _, name in ipairs {spec.op.names[1], spec.op.names[2], spec.op.names[3], "bias"} do
    for _, surround in ipairs(crashed and {failure.guard} or {"poison after", "poison before"}) do
      local fault = try(failure.case, {"margins", [name] = surround})
      if fault and fault.kind == failure.kind then
        local message = ("%s is read %s\n%s"):format(name, SIDES[surround], failure.message)
        return tables.merge(failure, {kind = "stray read", operand = name, message = message})
      end
    end
  end
  return failure
end

local LARGEST_TILE = 256

local function whole_tiles(case, tiles)
  for dim, tile in pairs(tiles) do
    if case.sizes[dim] % tile ~= 0 then
      return false
    end
  end
  return true
end

local function any_whole(list, tiles)
  for _, case in ipairs(list) do
    if whole_tiles(case, tiles) then
      return true
    end
  end
  return false
end

--- Tiles along the fewest sizes such that the cases of whole tiles are just those that passed, if any are.
---@param op gpu.conformance.Op
---@param passed gpu.conformance.Case[]
---@param failed gpu.conformance.Case[]
---@return table<string, integer>? tiles by size; none is 1
function narrow.tiles(op, passed, failed)
  local tiles = {}
  for _, dim in ipairs(op.dims) do
    local bits = LARGEST_TILE
    for _, case in ipairs(passed) do
      bits = bits | case.sizes[dim]
    end
    tiles[dim] = bits & -bits -- the highest power of two that divides them all
  end
  if #passed < 2 or any_whole(failed, tiles) then
    return nil
  end
  for _, dim in ipairs(op.dims) do
    tiles[dim] = any_whole(failed, tables.merge(tiles, {[dim] = 1})) and tiles[dim] or nil
  end
  return tiles
end

return narrow
