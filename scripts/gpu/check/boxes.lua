--- Boxes of a tensor's indices, by which a failure of any size is explained in bounded memory.
local boxes = {}

--- The most elements that are worked on at once. A power of two.
boxes.PIECE = 1 << 21

---@class gpu.check.Box
---@field first integer[]
---@field shape integer[]

local function ones(rank)
  local list = {}
  for dim = 1, rank do
    list[dim] = 1
  end
  return list
end

---@param shape integer[]
---@return gpu.check.Box
function boxes.whole(shape)
  return {first = ones(#shape), shape = shape}
end

---@param index integer[]
---@return gpu.check.Box
function boxes.element(index)
  return {first = index, shape = ones(#index)}
end

--- The product of a box's sizes: all of them, or those from one dimension to another.
---@param box gpu.check.Box
---@param from? integer
---@param to? integer
---@return integer
function boxes.count(box, from, to)
  local count = 1
  for dim = from or 1, to or #box.shape do
    count = count * box.shape[dim]
  end
  return count
end

--- The view of `t` that a box holds.
---@param t gpu.Tensor
---@param box gpu.check.Box
---@return gpu.Tensor
function boxes.view(t, box)
  for dim, size in ipairs(box.shape) do
    t = t:narrow(dim, box.first[dim], size)
  end
  return t
end

local function split_into(pieces, box, dim, to)
  if boxes.count(box, dim, to) <= boxes.PIECE then
    pieces[#pieces + 1] = box
    return pieces
  end
  local inner, step = boxes.count(box, dim + 1, to), 1
  while 2 * step * inner <= boxes.PIECE do
    step = 2 * step
  end
  for skipped = 0, box.shape[dim] - 1, step do
    local piece = {first = {table.unpack(box.first)}, shape = {table.unpack(box.shape)}}
    piece.first[dim], piece.shape[dim] = box.first[dim] + skipped, math.min(step, box.shape[dim] - skipped)
    split_into(pieces, piece, dim + 1, to)
  end
  return pieces
end

--- Cuts the dimensions `from` to `to`, at multiples of powers of two, until they span at most PIECE elements.
---@param box gpu.check.Box
---@param from integer
---@param to integer
---@return gpu.check.Box[] pieces in row-major order
function boxes.split(box, from, to)
  return split_into({}, box, from, to)
end

return boxes
