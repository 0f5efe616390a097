--- A small picture of where a matrix is wrong. Its cells have sides that are powers of two, so that a faulty
--- tile fills whole cells.
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"

local map = {}

local MOST_ROWS, MOST_COLUMNS = 16, 64

--- The side of a cell, and the number of cells.
local function divide(size, most)
  local side = 1
  while side * most < size do
    side = 2 * side
  end
  return side, (size + side - 1) // side
end

--- Sums a matrix in groups of `side` rows, of which the last may be short.
local function pool_rows(matrix, side, count)
  local height, width = table.unpack(matrix.shape)
  local padded <close> = native.zeros({count * side, width}, {dtype = matrix.dtype, device = matrix.device})
  padded:narrow(1, 1, height):copy(matrix)
  return tensors.sum(padded:view {count, side, width}, 2)
end

--- Draws the last two dimensions of a mask, with the matrices of any others laid on top of each other.
---@param wrong gpu.Tensor
---@return string[]? lines nil if the picture would say no more than words do
function map.draw(wrong)
  local shape = wrong.shape
  local height, width = shape[#shape - 1], shape[#shape]
  if not height or height == 1 or width == 1 then
    return nil
  end
  local flat = wrong:numel() == height * width and wrong:reshape {height, width}
    or tensors.sum(wrong:reshape {-1, height, width}, 1):gt(0)
  if tensors.count(flat) == height * width then
    return nil
  end
  local cell_height, rows = divide(height, MOST_ROWS)
  local cell_width, columns = divide(width, MOST_COLUMNS)
  local counts = pool_rows(pool_rows(flat, cell_height, rows):t(), cell_width, columns):t():totable()

  local legend = cell_height * cell_width == 1 and "# is wrong"
    or ("a character is %dx%d elements; # is all wrong, + some"):format(cell_height, cell_width)
  local lines = {("map of %dx%d (%s):"):format(height, width, legend)}
  for i, row in ipairs(counts) do
    local top, marks = (i - 1) * cell_height, {}
    for j, count in ipairs(row) do
      local size = math.min(cell_height, height - top) * math.min(cell_width, width - (j - 1) * cell_width)
      marks[j] = count == 0 and "." or count == size and "#" or "+"
    end
    lines[i + 1] = ("%" .. #tostring(height) .. "d %s"):format(top + 1, table.concat(marks))
  end
  return lines
end

return map
