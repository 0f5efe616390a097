--- The sizes at which conformance tries a problem: those that break kernels, within the problem's limits.
local Problem = require "gpu.problem"
local inspect = require "gpu.inspect"
local tables = require "gpu.tables"

local sizes = {}

-- Each size takes each of these in turn, while the others take small values.
local AWKWARD = {17, 31, 32, 100, 128, 255, 257, 1024, 1031, 4099}
local SMALL = {5, 16, 1, 33, 4}
local DIAGONAL = {1, 2, 3, 7, 8, 16, 33, 64, 129}
-- Numbers of a candidate's own tiles, which rounding the other sizes up would make all alike.
local TILE_COUNTS = {{2, 2, 2}, {1, 2, 3}, {3, 1, 2}, {2, 3, 1}}

-- Limits on the product of the sizes. Races show only when there are enough blocks to fill a GPU.
local LARGE, LARGEST, LARGEST_ON_CPU = 1 << 21, 1 << 26, 1 << 16
local FILLS_A_GPU = {1 << 22, 1 << 22, 1 << 25}
local ROOMY = 16

--- The names of a problem's sizes: those in its signature in that order, and then the rest.
---@param problem gpu.Problem
---@return string[]
function sizes.names(problem)
  local places = {}
  for place, name in ipairs(problem.signature or {}) do
    places[name] = place -- the last, if a tensor has the same name
  end
  return tables.sort_stably(tables.sorted_keys(problem.sizes), function(a, b)
    return (places[a] or math.huge) < (places[b] or math.huge)
  end)
end

local function volume(problem, p)
  local product = 1.0
  for name in pairs(problem.sizes) do
    product = product * math.max(p[name], 1)
  end
  return product
end

--- Whether a failure at these sizes is slow to explain.
---@param problem gpu.Problem
---@param p table
---@return boolean
function sizes.are_large(problem, p)
  return volume(problem, p) > LARGE
end

--- Whether no size is so small that chance alone makes the problem badly conditioned, as a row of two does
--- a variance.
---@param problem gpu.Problem
---@param p table
---@return boolean
function sizes.are_roomy(problem, p)
  for name, range in pairs(problem.sizes) do
    if p[name] < math.min(ROOMY, range[2]) then
      return false
    end
  end
  return true
end

--- `p` with the nearest sizes that the problem allows, or nil if it allows none near.
---@param problem gpu.Problem
---@param p table
---@return table?
function sizes.fit(problem, p)
  local fitted = tables.merge(p)
  for name, range in pairs(problem.sizes) do
    local unit = problem.multiple_of[name] or 1
    fitted[name] = math.min((math.max(p[name], range[1]) + unit - 1) // unit, range[2] // unit) * unit
  end
  local raised = not problem.fit and fitted or problem.fit(fitted)
  if not raised then
    return nil
  end
  for name, range in pairs(problem.sizes) do
    local size = raised[name]
    if size < range[1] or size > range[2] or size % (problem.multiple_of[name] or 1) ~= 0 then
      return nil
    end
  end
  return (not problem.where or problem.where(tables.merge(raised))) and raised or nil
end

local function smaller(problem, at)
  local p = tables.merge(Problem.defaults(problem), at)
  local names = tables.sort_stably(sizes.names(problem), function(a, b) return p[a] > p[b] end)
  for _, name in ipairs(volume(problem, p) > LARGEST_ON_CPU and names or {}) do
    local fitted = sizes.fit(problem, tables.merge(p, {[name] = p[name] // 4 * 2 + p[name] % 2}))
    if fitted and volume(problem, fitted) < volume(problem, p) then
      local halved = {}
      for axis in pairs(at) do
        halved[axis] = fitted[axis]
      end
      return smaller(problem, halved)
    end
  end
  return at
end

--- Points with their largest sizes halved until the emulator is quick at them, each once.
---@param problem gpu.Problem
---@param list table[]
---@return table[]
function sizes.cut_down(problem, list)
  local small, seen = {}, {}
  for _, at in ipairs(list) do
    local point = smaller(problem, at)
    local text = inspect(point)
    small[#small + 1], seen[text] = not seen[text] and point or nil, true
  end
  return small
end

--- A case's parameters in words: "m = 3, n = 5, k = 7, beta = 1".
---@param problem gpu.Problem
---@param p table
---@param usual? table values that go without saying
---@return string
function sizes.text(problem, p, usual)
  local parts = {}
  for i, name in ipairs(sizes.names(problem)) do
    parts[i] = ("%s = %d"):format(name, p[name])
  end
  for _, name in ipairs(tables.sorted_keys(p)) do
    if not problem.sizes[name] and p[name] ~= (usual or {dtype = problem.dtype})[name] then
      parts[#parts + 1] = ("%s = %s"):format(name, inspect(p[name]))
    end
  end
  return table.concat(parts, ", ")
end

local function each_size(names, size_of)
  local p = {}
  for i, name in ipairs(names) do
    p[name] = size_of(i, name)
  end
  return p
end

--- Sizes as even as their ranges allow, whose product is about `wanted`.
local function balanced(problem, names, wanted)
  local narrowest_first, p = table.move(names, 1, #names, 1, {}), {}
  tables.sort_stably(narrowest_first, function(a, b) return problem.sizes[a][2] < problem.sizes[b][2] end)
  for i, name in ipairs(narrowest_first) do
    local range, even = problem.sizes[name], math.floor(wanted ^ (1 / (#names - i + 1)) + 0.5)
    p[name] = math.max(range[1], math.min(even, range[2]), 1)
    wanted = wanted / p[name]
  end
  return p
end

local function picked(problem, names, on_gpu)
  local list = {}
  local function add(size_of)
    list[#list + 1] = each_size(names, function(i, name) -- in a range that starts high, it stays as awkward
      local size, least = size_of(i, name), problem.sizes[name][1]
      return size >= least and size or least + size - 1
    end)
  end
  list[1] = each_size(names, function(_, name) return problem.sizes[name][1] end)
  for _, size in ipairs(DIAGONAL) do
    add(function() return size end)
  end
  for place, name in ipairs(names) do
    local most = problem.sizes[name][2]
    for turn, size in ipairs {most, math.max(most - 1, 1), table.unpack(AWKWARD)} do
      local others = turn == 1 and 2 or turn
      add(function(i) return i == place and size or SMALL[(others + (turn > 1 and i or 0)) % #SMALL + 1] end)
    end
  end
  local full = balanced(problem, names, on_gpu and FILLS_A_GPU[math.min(#names, 3)] or LARGEST_ON_CPU // 2)
  add(function(_, name) return full[name] > 128 and full[name] // 128 * 128 or full[name] end)
  add(function(i, name) return full[name] > 128 and (full[name] - 2 * i) // 2 * 2 + 1 or full[name] end)
  return list
end

local function wanted_sizes(problem, on_gpu)
  local names = sizes.names(problem)
  if #names == 0 then
    local timed = Problem.timed(problem)
    return #timed > 0 and timed or {{}}
  end
  local list = problem.cases and {table.unpack(problem.cases)} or picked(problem, names, on_gpu)
  for _, counts in ipairs(TILE_COUNTS) do
    list[#list + 1] = each_size(names, function(i, name)
      return counts[(i - 1) % #counts + 1] * (problem.multiple_of[name] or 1)
    end)
  end
  return list
end

--- The `p` of every case, from the smallest up.
---@param problem gpu.Problem
---@param on_gpu boolean
---@return table[]
function sizes.list(problem, on_gpu)
  local list, texts, seen = {}, {}, {}
  local common = tables.merge(Problem.defaults(problem), Problem.timed(problem)[1] or {})
  for i, wanted in ipairs(wanted_sizes(problem, on_gpu)) do
    local p = tables.merge(common, wanted)
    for name, values in pairs(problem.vary) do
      p[name] = values[(i - 1) % #values + 1]
    end
    local fitted = sizes.fit(problem, p)
    local text = fitted and sizes.text(problem, fitted)
    if fitted and text and not seen[text] then
      list[#list + 1], texts[fitted], seen[text] = fitted, text, true
    end
  end
  table.sort(list, function(a, b)
    local first, second = volume(problem, a), volume(problem, b)
    return first < second or first == second and texts[a] < texts[b]
  end)
  local most = problem.cases and (on_gpu and math.huge or LARGE) or on_gpu and LARGEST or LARGEST_ON_CPU
  while #list > 1 and volume(problem, list[#list]) > most do
    list[#list] = nil
  end
  return list
end

return sizes
