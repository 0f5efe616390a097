--- A small picture of where a matrix is wrong. Its cells have sides that are powers of two, so that a faulty
--- tile fills whole cells.
local boxes = require "gpu.check.boxes"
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
local function pool_rows(matrix, side)
  local height, width = table.unpack(matrix.shape)
  side = math.min(side, height)
  local count = (height + side - 1) // side
  local padded <close> = native.zeros({count * side, width}, {dtype = matrix.dtype, device = matrix.device})
  padded:narrow(1, 1, height):copy(matrix)
  return tensors.sum(padded:view {count, side, width}, 2)
end

--- Adds a box's wrong places to the cells' counts, and returns how many it has. Along each side, a box from
--- `boxes.split` starts where a cell does or lies inside one.
local function add_box(counts, wrong, box, cell_height, cell_width)
  local rank = #box.shape
  local stacked <close> = wrong:project(box, rank - 1, rank)
  if not stacked then
    return 0
  end
  local places <close> = stacked:gt(0)
  local strips <close> = pool_rows(places, cell_height)
  local cells <close> = pool_rows(strips:t(), cell_width)
  local above, before = (box.first[rank - 1] - 1) // cell_height, (box.first[rank] - 1) // cell_width
  local total = 0
  for j, column in ipairs(cells:totable()) do
    for i, count in ipairs(column) do
      counts[above + i][before + j], total = counts[above + i][before + j] + count, total + count
    end
  end
  return total
end

local function zeros(rows, columns)
  local counts = {}
  for i = 1, rows do
    counts[i] = {}
    for j = 1, columns do
      counts[i][j] = 0
    end
  end
  return counts
end

--- Draws the last two dimensions, with the matrices of any others laid on top of each other.
---@param wrong gpu.check.Marks
---@return string[]? lines nil if the picture would say no more than words do
function map.draw(wrong)
  local shape, whole = wrong.shape, boxes.whole(wrong.shape)
  local height, width = shape[#shape - 1], shape[#shape]
  if not height or height == 1 or width == 1 or wrong.count == boxes.count(whole) then
    return nil
  end
  local cell_height, rows = divide(height, MOST_ROWS)
  local cell_width, columns = divide(width, MOST_COLUMNS)
  local counts, total = zeros(rows, columns), 0
  for _, box in ipairs(boxes.split(whole, #shape - 1, #shape)) do
    total = total + add_box(counts, wrong, box, cell_height, cell_width)
  end
  if total == height * width then
    return nil
  end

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
