--- What a sweep's results lack: shards that were not merged in, and runs that did not finish.
local format = require "gpu.format"

local coverage = {}

--- One run's share of a sweep, and how far it got. A sweep without shards is shard 1 of 1.
---@class gpu.SweepPart
---@field plan string a digest of the axes' values, the strategy and its budget of points
---@field shard integer
---@field shards integer
---@field finished boolean
---@field points integer those that it gave a row
---@field planned? number the points that it set out to try, unless seconds were to decide
---@field filtered? boolean `where` may have rejected some of those
---@field problems integer those that it was to go through
---@field begun integer how many of those it reached
---@field order? string[] the first of those problems, as text, unless it finished
---@field lost? integer rows that it wrote and that its journal no longer has

local MOST_NAMED = 8 -- shards or problems in a sentence, and sentences about runs

--- Some names and a count of the others, as "1, 2 and 4".
local function listed(names, total)
  local words = table.move(names, 1, #names, 1, {})
  words[#words + 1] = total > #names and ("%d more"):format(total - #names) or nil
  local last = table.remove(words)
  return #words > 0 and table.concat(words, ", ") .. " and " .. last or last
end

local function is_whole(part)
  return part.finished and not part.lost
end

--- The parts of some documents of one sweep. Of several runs of one share, the one that got furthest stands.
---@param documents gpu.Document[]
---@return gpu.SweepPart[]? parts nil if no document has any
function coverage.join(documents)
  local parts, places = {}, {}
  for _, document in ipairs(documents) do
    for _, part in ipairs(document.parts or {}) do
      local share = ("%s %d/%d"):format(part.plan, part.shard, part.shards)
      places[share] = places[share] or #parts + 1
      local rival = parts[places[share]]
      if not rival or is_whole(part) or not is_whole(rival) and part.points >= rival.points then
        parts[places[share]] = part
      end
    end
  end
  return parts[1] and parts
end

--- The parts in groups that should each add up to a sweep, less those whose plan some group has completed.
local function open_splits(parts)
  local splits, by_key, completed = {}, {}, {}
  for _, part in ipairs(parts) do
    local key = part.plan .. " " .. part.shards
    if not by_key[key] then
      by_key[key] = {plan = part.plan, shards = part.shards, parts = {}, has = {}, whole = 0}
      splits[#splits + 1] = by_key[key]
    end
    local split = by_key[key]
    table.insert(split.parts, part)
    split.has[part.shard], split.whole = true, split.whole + (is_whole(part) and 1 or 0)
    completed[part.plan] = completed[part.plan] or split.whole == part.shards
  end
  local open = {}
  for _, split in ipairs(splits) do
    open[#open + 1] = not completed[split.plan] and split or nil
  end
  return open
end

local function absent_shards(split, parts)
  local count, numbers, number = split.shards - #split.parts, {}, 0
  if count <= 0 then
    return nil
  end
  while #numbers < math.min(count, MOST_NAMED) do
    number = number + 1
    numbers[#numbers + 1] = not split.has[number] and tostring(number) or nil
  end
  local doubt = ""
  for _, part in ipairs(parts) do
    doubt = part.shards == split.shards and not split.has[part.shard] and ", or swept other points" or doubt
  end
  local text = count == 1 and "shard %s of %d is missing%s" or "shards %s of %d are missing%s"
  return text:format(listed(numbers, count), split.shards, doubt)
end

local function never_begun(part)
  local count = part.problems - part.begun
  if count <= 0 then
    return ""
  end
  local names = table.move(part.order or {}, part.begun + 1, part.begun + MOST_NAMED, 1, {})
  local which = (names[1] or "") ~= "" and (" (%s)"):format(listed(names, count)) or ""
  return (", and never began %d of %s%s"):format(count, format.count(part.problems, "problem"), which)
end

local function shortfall(part)
  local who = part.shards > 1 and ("shard %d of %d"):format(part.shard, part.shards) or "the run"
  if part.finished then
    return part.lost and ("the journal of %s has lost %d of its %s"):format(who, part.lost,
      format.count(part.points, "point"))
  end
  local points = format.count(part.points, "point")
  if part.planned then
    points = ("%d of %s%.0f points"):format(part.points, part.filtered and "at most " or "", part.planned)
  end
  return ("%s did not finish: it got through %s%s"):format(who, points, never_begun(part))
end

--- A sentence for each thing that the parts of a sweep lack.
---@param parts? gpu.SweepPart[]
---@return string[]
function coverage.missing(parts)
  local sentences, short = {}, 0
  for _, split in ipairs(open_splits(parts or {})) do
    sentences[#sentences + 1] = absent_shards(split, parts)
    for _, part in ipairs(split.parts) do
      short = short + (is_whole(part) and 0 or 1)
      sentences[#sentences + 1] = short <= MOST_NAMED and shortfall(part) or nil
    end
  end
  if short > MOST_NAMED then
    sentences[#sentences + 1] = format.count(short - MOST_NAMED, "more run") .. " fell short too"
  end
  return sentences
end

--- Says on the standard error what the documents lack, for a reader who may never open the file.
---@param documents gpu.Document[]
function coverage.warn(documents)
  for _, document in ipairs(documents) do
    for _, sentence in ipairs(coverage.missing(document.parts)) do
      io.stderr:write(("gpulua: %s is incomplete: %s\n"):format(document.name, sentence))
    end
  end
end

return coverage
