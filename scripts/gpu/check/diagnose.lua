--- Explains a failed check: the worst element, and where the wrong ones lie.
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

--- The wrong element that exceeds its bound by most. A NaN comes before any number.
---@param got gpu.Tensor
---@param value gpu.Tensor
---@param bound gpu.Tensor
---@param errors gpu.Tensor
---@param wrong gpu.Tensor mask with at least one element set
---@return gpu.WorstElement
function diagnose.worst(got, value, bound, errors, wrong)
  local index = unravel(tensors.reduce(native.where(wrong, errors - bound, 0), "argmax"), got.shape)
  local function at(t)
    return #index == 0 and t:item() or t[index]
  end
  return {index = index, got = at(got), want = at(value), bound = at(bound)}
end

--- What an index along `dim` is called.
local function noun(dim, rank)
  if rank == 1 then
    return "element"
  end
  return ({[0] = "column", "row", rank == 3 and "batch item" or nil})[rank - dim]
    or ("dimension %d, position"):format(dim)
end

--- For each index along `dim`, the number of wrong elements that have it.
local function project(wrong, dim)
  local shape, before = wrong.shape, 1
  for d = 1, dim - 1 do
    before = before * shape[d]
  end
  return tensors.sum(tensors.sum(wrong:reshape({before, shape[dim], -1}), 3), 1)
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

--- The set elements of a 1-D mask in words: "columns 1009-1024". Nil if all are set or they have no pattern.
local function describe_indices(mask, name)
  local size, count = mask:numel(), tensors.count(mask)
  local label = count == 1 and name or name .. "s"
  if count == size or count == 0 then
    return nil
  end
  local first, last
  if size > LONGEST_LISTED then
    local positions = native.arange(1, size, {dtype = "i64", device = mask.device})
    first = tensors.reduce(native.where(mask, positions, size), "min")
    last = tensors.reduce(native.where(mask, positions, 1), "max")
  else
    local runs = runs_of(mask)
    if #runs <= MOST_RUNS then
      local texts = {}
      for i, run in ipairs(runs) do
        texts[i] = run_text(run)
      end
      return label .. " " .. table.concat(texts, ", ")
    elseif period_of(runs) then
      local list = ("%s, %s ... %s"):format(run_text(runs[1]), run_text(runs[2]), run_text(runs[#runs]))
      return ("%s %s (every %d)"):format(label, list, period_of(runs))
    end
    first, last = runs[1][1], runs[#runs][2]
  end
  if count == last - first + 1 then
    return label .. " " .. run_text({first, last})
  end
  return 2 * (last - first) < size and ("some of %s %d-%d"):format(label, first, last) or nil
end

--- Whole rows together with whole columns, such as two unwritten edges, which touch every row and column.
local function describe_cross(wrong)
  local height, width = table.unpack(wrong.shape)
  local rows = project(wrong, 1):ge(math.ceil(FULL_LINE * width))
  local columns = project(wrong, 2):ge(math.ceil(FULL_LINE * height))
  local cross = rows:reshape({height, 1}) + columns:reshape({1, width})
  local row_text, column_text = describe_indices(rows, "row"), describe_indices(columns, "column")
  if row_text and column_text and tensors.count(wrong * cross:eq(false)) == 0 then
    return ("%s and %s only"):format(row_text, column_text)
  end
end

--- Where the wrong elements lie, in words: "columns 1009-1024 only".
---@param wrong gpu.Tensor mask with at least one element set
---@return string
function diagnose.where(wrong)
  local rank, parts = #wrong.shape, {}
  if tensors.count(wrong) == wrong:numel() then
    return "everywhere"
  end
  for dim = 1, rank do
    parts[#parts + 1] = describe_indices(project(wrong, dim):gt(0), noun(dim, rank))
  end
  if #parts > 0 then
    return table.concat(parts, ", ") .. " only"
  end
  return rank == 2 and describe_cross(wrong) or "scattered"
end

return diagnose
