--- How an operand lies in memory: the order of its dimensions, and what surrounds it.
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"

local place = {}

--- The dimensions, from the outermost in memory to the innermost.
local ORDERS = {columns = {2, 1}, channels_last = {1, 3, 4, 2}}

--- The layouts that an operand with `rank` dimensions may have.
---@param rank integer
---@return string[]
function place.layouts(rank)
  return {"rows", rank == 2 and "columns" or rank == 4 and "channels_last" or nil}
end

--- The shape of the contiguous tensor that stores an operand.
---@param shape integer[]
---@param layout? string
---@return integer[]
function place.stored_shape(shape, layout)
  local stored = {}
  for i, size in ipairs(shape) do
    stored[i] = ORDERS[layout] and shape[ORDERS[layout][i]] or size
  end
  return stored
end

--- The operand that a contiguous tensor stores.
---@param stored gpu.Tensor
---@param layout? string
---@return gpu.Tensor
function place.view(stored, layout)
  local inverse = {}
  for i, dim in ipairs(ORDERS[layout] or {}) do
    inverse[dim] = i
  end
  return #inverse > 0 and stored:permute(inverse) or stored
end

--- "end" and "start" are guards. The others have wide margins, in which a stray access does not fault, and
--- serve to find out what went wrong under a guard: the margins are harmless, or one of them is poison.
---@alias gpu.conformance.Surround "end"|"start"|"margins"|"poison before"|"poison after"

---@class gpu.conformance.Placed
---@field tensor gpu.Tensor contiguous
---@field damage fun(): string? says where the surroundings were written, if they were

local LEAST_MARGIN = 1 << 18 -- elements

local function with_margins(shape, dtype, surround, harmless)
  local count = native.empty({}, {device = "cpu"}):expand(shape):numel()
  local margin = LEAST_MARGIN + count // 256 * 256
  local before = native.full({margin + count + margin}, harmless, {dtype = dtype, device = "cpu"})
  local sides = {
    {first = 1, name = "before the start", poisoned = surround == "poison before"},
    {first = margin + count + 1, name = "past the end", poisoned = surround == "poison after"},
  }
  for _, side in ipairs(sides) do
    if side.poisoned then
      before:narrow(1, side.first, margin):fill(native.dtype_info(dtype).kind == "float" and 0 / 0 or 101)
    end
  end
  local buffer = before:to(native.device())
  local function damage()
    local changes = tensors.changes(buffer:to("cpu"), before)
    for _, side in ipairs(sides) do
      local written = tensors.count(changes:narrow(1, side.first, margin))
      if written > 0 then
        return ("%d element%s written %s"):format(written, written == 1 and " was" or "s were", side.name)
      end
    end
  end
  return {tensor = buffer:narrow(1, margin + 1, count):view(shape), damage = damage}
end

--- A tensor on the default device, with undefined contents.
---@param shape integer[]
---@param dtype gpu.DType
---@param surround gpu.conformance.Surround
---@param harmless number what fills margins
---@return gpu.conformance.Placed
function place.new(shape, dtype, surround, harmless)
  if surround ~= "end" and surround ~= "start" then
    return with_margins(shape, dtype, surround, harmless)
  end
  local tensor = native.empty(shape, {dtype = dtype, guard = surround == "end" or "start"})
  return {tensor = tensor, damage = function() return (select(2, tensor:guard_ok())) end}
end

return place
