--- Explains a failed check: the worst element, and where the wrong ones lie.
local boxes = require "gpu.check.boxes"
local expectation = require "gpu.check.expectation"
local marks = require "gpu.check.marks"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"

local diagnose = {}

local LONGEST_LISTED = 1 << 16 -- along a longer dimension only the first and last wrong index are fetched
local MOST_RUNS = 4
local FULL_LINE = 0.9 -- the share of wrong elements from which a row or column counts as wrong

local function unravel(flat, shape)
  local index, rest = {}, flat - 1
  for dim = #shape, 1, -1 do
    index[dim], rest = rest % shape[dim] + 1, rest // shape[dim]
  end
  return index
end

--- The element that exceeds its bound by most.
---@class gpu.WorstElement
---@field index integer[]
---@field got number|boolean
---@field want number
---@field bound number

--- The element with this row-major number.
---@param comparison gpu.check.Comparison
---@param position integer
---@return gpu.WorstElement
function diagnose.worst(comparison, position)
  local index = unravel(position, comparison.got.shape)
  local one = comparison:within(boxes.element(index))
  local want = expectation.number(one.want)
  local relative = one.rtol > 0 and math.abs(one.rtol * want) or 0.0
  local bound = one.bound and one.bound:item() or relative + one.atol
  return {index = index, got = one.got:item(), want = want, bound = bound}
end

--- What an index along `dim` is called.
local function noun(dim, rank)
  if rank == 1 then
    return "element"
  end
  return ({[0] = "column", "row", rank == 3 and "batch item" or nil})[rank - dim]
    or ("dimension %d, position"):format(dim)
end

--- The stretches of set elements in a 1-D mask, as {first, last} pairs.
local function runs_of(mask)
  local runs = {}
  for i, set in ipairs(mask:totable()) do
    if set and #runs > 0 and runs[#runs][2] == i - 1 then
      runs[#runs][2] = i
    elseif set then
      runs[#runs + 1] = {i, i}
    end
  end
  return runs
end

--- The distance between runs, if they are equally long and equally spaced.
local function period_of(runs)
  local period, length = runs[2][1] - runs[1][1], runs[1][2] - runs[1][1]
  for i = 2, #runs do
    if runs[i][1] - runs[i - 1][1] ~= period or runs[i][2] - runs[i][1] ~= length then
      return nil
    end
  end
  return period
end

local function run_text(run)
  return run[1] == run[2] and tostring(run[1]) or ("%d-%d"):format(run[1], run[2])
end

--- The indices along `dim` that have at least `least` wrong elements, as a mask over those of the box.
local function flagged(wrong, box, dim, least)
  local counts <close> = wrong:project(box, dim, dim)
  if counts then
    return counts:ge(least)
  end
  return native.zeros({box.shape[dim]}, {dtype = "bool", device = wrong.device})
end

--- How many indices along a long dimension are flagged, and the first and the last of them.
local function extent(wrong, dim, least)
  local count, first, last = 0, nil, nil
  for _, slab in ipairs(boxes.split(boxes.whole(wrong.shape), dim, dim)) do
    local mask <close> = flagged(wrong, slab, dim, least)
    local here, from, to = tensors.count(mask), slab.first[dim], slab.first[dim] + slab.shape[dim] - 1
    if here > 0 then
      local indices <close> = native.arange(from, to, {dtype = "i64", device = mask.device})
      local lows <close> = native.where(mask, indices, to)
      local highs <close> = native.where(mask, indices, from)
      count, first, last = count + here, first or tensors.reduce(lows, "min"), tensors.reduce(highs, "max")
    end
  end
  return count, first, last
end

--- The same for any dimension, and along a short one the runs of them too.
local function survey(wrong, dim, least)
  if wrong.shape[dim] > LONGEST_LISTED then
    return extent(wrong, dim, least)
  end
  local mask <close> = flagged(wrong, boxes.whole(wrong.shape), dim, least)
  local runs, count = runs_of(mask), 0
  for _, run in ipairs(runs) do
    count = count + run[2] - run[1] + 1
  end
  return count, runs[1] and runs[1][1], runs[1] and runs[#runs][2], runs
end

--- A few runs, or regular ones, in words.
local function describe_runs(runs)
  if #runs <= MOST_RUNS then
    local texts = {}
    for i, run in ipairs(runs) do
      texts[i] = run_text(run)
    end
    return table.concat(texts, ", ")
  elseif period_of(runs) then
    local list = ("%s, %s ... %s"):format(run_text(runs[1]), run_text(runs[2]), run_text(runs[#runs]))
    return ("%s (every %d)"):format(list, period_of(runs))
  end
end

--- The flagged indices in words: "columns 1009-1024". Nil if all are flagged or they have no pattern.
local function describe_indices(wrong, dim, least)
  local size, name = wrong.shape[dim], noun(dim, #wrong.shape)
  local count, first, last, runs = survey(wrong, dim, least)
  if count == size or count == 0 then
    return nil
  end
  local label = count == 1 and name or name .. "s"
  local text = runs and describe_runs(runs) or count == last - first + 1 and run_text({first, last})
  if text then
    return label .. " " .. text
  end
  return 2 * (last - first) < size and ("some of %s %d-%d"):format(label, first, last) or nil
end

--- Whether every wrong element of a matrix is in a flagged row or a flagged column.
local function is_cross(wrong, least_in_row, least_in_column)
  local whole = boxes.whole(wrong.shape)
  local rows <close> = flagged(wrong, whole, 1, least_in_row)
  local columns <close> = flagged(wrong, whole, 2, least_in_column)
  local stray = 0
  wrong:each(whole, function(mask, box)
    local its_rows = rows:narrow(1, box.first[1], box.shape[1]):view {box.shape[1], 1}
    local cross <close> = its_rows + columns:narrow(1, box.first[2], box.shape[2])
    local outside <close> = mask:gt(cross)
    stray = stray + tensors.count(outside)
  end)
  return stray == 0
end

--- Whole rows together with whole columns, such as two unwritten edges, which touch every row and column.
local function describe_cross(wrong)
  local height, width = table.unpack(wrong.shape)
  if math.max(height, width) > boxes.PIECE then
    return nil
  end
  local least_in_row, least_in_column = math.ceil(FULL_LINE * width), math.ceil(FULL_LINE * height)
  local row_text = describe_indices(wrong, 1, least_in_row)
  local column_text = row_text and describe_indices(wrong, 2, least_in_column)
  if column_text and is_cross(wrong, least_in_row, least_in_column) then
    return ("%s and %s only"):format(row_text, column_text)
  end
end

--- Where the wrong elements lie, in words: "columns 1009-1024 only".
---@param mask gpu.Tensor|gpu.check.Marks with at least one element set
---@return string
function diagnose.where(mask)
  local wrong = native.is_tensor(mask) and marks.of_mask(mask --[[@as gpu.Tensor]]) or mask
  local rank, parts = #wrong.shape, {}
  if wrong.count == boxes.count(boxes.whole(wrong.shape)) then
    return "everywhere"
  end
  for dim = 1, rank do
    parts[#parts + 1] = describe_indices(wrong, dim, 1)
  end
  if #parts > 0 then
    return table.concat(parts, ", ") .. " only"
  end
  return rank == 2 and describe_cross(wrong) or "scattered"
end

return diagnose
