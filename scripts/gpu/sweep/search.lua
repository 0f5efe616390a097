--- A guided local search. After a random start, it looks at the neighbours of the best points and at a few
--- strangers, and tries those that a model of the times so far thinks might be best.
---
--- It works in batches, whose points compile side by side. A batch is chosen only when all before it have
--- been heard of, so the path depends on the seed and the times, and not on the number of cores.
local Model = require "gpu.sweep.model"
local points = require "gpu.report.points"
local shuffle = require "gpu.sweep.shuffle"

---@class gpu.Search: gpu.Strategy
---@field private space gpu.Space
---@field private admits fun(index: integer): any
---@field private draw fun(): integer? the random order
---@field private seed integer
---@field private axes {name: string, levels: table<string, integer>, falloff: number[]}[]
---@field private tried {index: integer, levels: integer[], speed: number?}[] in the order of choice
---@field private entries table<integer, table> the same, by index
---@field private unheard integer
---@field private to_draw integer random points that come before the next batch
---@field private batch integer[] its first choice is last
local Search = {}
Search.__index = Search

local FIRST_DRAWS, BATCH = 16, 8
local LEADERS, STRANGERS = 6, 64 -- whose neighbours are candidates, and how many others
local MOST_MODELLED = 96 -- the model costs the cube of this
local CURIOSITY = 1.0 -- deviations that a guess is raised by
local SPAN = 1.0 -- see `describe_axis`

--- How alike two points are that differ only along this axis, by the distance of their levels. Numbers fade
--- like a bell curve; other values have no order, and so are all equally far apart.
local function describe_axis(space, name)
  local axis, values, ordered = {name = name, levels = {}, falloff = {[0] = 1.0}}, space:levels(name), true
  for level, value in ipairs(values) do
    axis.levels[points.value_text(value)], ordered = level, ordered and type(value) == "number"
  end
  for distance = 1, #values do
    local share = ordered and distance / math.max(#values - 1, 2) or 0.5
    axis.falloff[distance] = math.exp(-(share / SPAN) ^ 2)
  end
  return axis
end

--- A search of a space.
---@param space gpu.Space
---@param seed integer
---@param admits fun(index: integer): any
---@return gpu.Search
function Search.new(space, seed, admits)
  local self = {space = space, seed = seed, admits = admits, draw = shuffle(space.size, seed), axes = {}}
  self.tried, self.entries, self.batch, self.unheard, self.to_draw = {}, {}, {}, 0, FIRST_DRAWS
  for a, name in ipairs(space.axes) do
    self.axes[a] = describe_axis(space, name)
  end
  return setmetatable(self, Search)
end

---@private
---@return integer[] levels 0 for an axis that a listed point lacks
function Search:levels_of(index)
  local point, levels = self.space:at(index), {}
  for a, axis in ipairs(self.axes) do
    levels[a] = axis.levels[points.value_text(point[axis.name])] or 0
  end
  return levels
end

--- A model of the fastest points and the latest, since those bear on the next choice. It learns speeds and
--- not times, so that very slow points and failures are all simply bad.
---@private
function Search:model(ranked)
  local axes, known = self.axes, {}
  local model = Model.new(function(a, b)
    local likeness = 1.0
    for i = 1, #axes do
      likeness = likeness * axes[i].falloff[math.abs(a[i] - b[i])]
    end
    return likeness
  end)
  for place, entry in ipairs(ranked) do
    local matters = place <= MOST_MODELLED // 2 or entry.number > #ranked - MOST_MODELLED // 2
    known[#known + 1] = (matters or #ranked <= MOST_MODELLED) and entry or nil
  end
  local mean, variance = 0.0, 0.0
  for _, entry in ipairs(known) do
    mean = mean + entry.speed / #known
  end
  for _, entry in ipairs(known) do
    variance = variance + (entry.speed - mean) ^ 2 / #known
  end
  for _, entry in ipairs(known) do
    model:add(entry.levels, variance > 0 and (entry.speed - mean) / math.sqrt(variance) or 0)
  end
  return model
end

--- The untried points next to the leaders, and some from anywhere.
---@private
---@return integer[]
function Search:candidates(ranked)
  local list, seen = {}, {}
  local function consider(index)
    if index and not seen[index] and not self.entries[index] and self.admits(index) then
      list[#list + 1] = index
    end
    seen[index or 0] = true
  end
  for place = 1, math.min(LEADERS, #ranked) do
    for _, index in ipairs(self.space:neighbours(ranked[place].index)) do
      consider(index)
    end
  end
  local stranger = shuffle(self.space.size, self.seed ~ #ranked << 32)
  for _ = 1, self.space.list and 4 * STRANGERS or STRANGERS do -- a list has no neighbours
    consider(stranger())
  end
  return list
end

--- Chooses the next batch, or more random points if there is nothing to go by.
---@private
function Search:plan()
  local ranked = table.move(self.tried, 1, #self.tried, 1, {})
  table.sort(ranked, function(a, b)
    return a.speed > b.speed or a.speed == b.speed and a.index < b.index
  end)
  local candidates = ranked[1] and ranked[1].speed > 0 and self:candidates(ranked) or {}
  local model, promise = self:model(ranked), {}
  for _, index in ipairs(candidates) do
    local mean, deviation = model:guess(self:levels_of(index))
    promise[index] = mean + CURIOSITY * deviation
  end
  table.sort(candidates, function(a, b)
    return promise[a] < promise[b] or promise[a] == promise[b] and a < b
  end)
  self.batch = table.move(candidates, math.max(1, #candidates - BATCH + 1), #candidates, 1, {})
  self.to_draw = BATCH - #self.batch
end

--- The next point to try.
---@return integer? index
function Search:next()
  if #self.batch + self.to_draw + self.unheard == 0 then
    self:plan()
  end
  local index = table.remove(self.batch)
  while not index and self.to_draw > 0 do
    index = self.draw()
    if not index then
      return nil
    elseif self.entries[index] then
      index = nil
    elseif not self.admits(index) then
      return index
    else
      self.to_draw = self.to_draw - 1
    end
  end
  if index then
    local entry = {index = index, levels = self:levels_of(index), number = #self.tried + 1}
    self.tried[entry.number], self.entries[index], self.unheard = entry, entry, self.unheard + 1
  end
  return index
end

--- Learns a point's time, or with none that it failed.
---@param index integer
---@param seconds number?
function Search:hear(index, seconds)
  self.entries[index].speed, self.unheard = seconds and 1 / seconds or 0, self.unheard - 1
end

return Search
