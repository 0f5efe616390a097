--- Joins the parts of a sweep: its shards, or runs over different axis values. Races and benches stay apart,
--- since a race's figures hold only between candidates that took turns.
local coverage = require "gpu.report.coverage"
local edition = require "gpu.sweep.edition"
local layout = require "gpu.report.layout"
local points = require "gpu.report.points"
local ranking = require "gpu.sweep.ranking"
local tables = require "gpu.tables"

--- Equal for documents whose rows can stand in one table, and for two copies of one race or bench.
local function key_of(document)
  local parts = {document.kind, document.name, document.machine.name, document.mode, document.clock}
  parts[#parts + 1] = table.concat(document.problems, " ") .. "|" .. table.concat(document.params, " ")
  if document.kind ~= "sweep" then
    parts[#parts + 1] = document.date .. tostring(document.rows[1] and document.rows[1].median)
  end
  return table.concat(parts, "\0")
end

--- Ranks rows that never met in a final. Speedups stay relative to the baseline of their own part, which was
--- timed on the same machine, unless a part had none.
local function rank(rows)
  for _, row in ipairs(rows) do
    if row.status == "ok" and not row.speedup then
      ranking.compare(rows)
      break
    end
  end
  ranking.rank(rows)
end

--- Whether the rows come from one part, and were ranked there.
local function is_ranked(rows, part_of)
  for _, row in ipairs(rows) do
    if part_of[row] ~= part_of[rows[1]] or (row.status == "ok" and not row.baseline and not row.rank) then
      return false
    end
  end
  return true
end

local function is_older(a, b)
  return a.date < b.date
end

--- Shards deal the problems out, so their order has to be made again: by the axes that are numbers.
local function smallest_first(groups, axes)
  return tables.sort_stably(groups, function(a, b)
    for _, axis in ipairs(axes) do
      local x, y = a[1].point[axis], b[1].point[axis]
      x, y = type(x) == "number" and x or math.huge, type(y) == "number" and y or math.huge
      if x ~= y then
        return x < y
      end
    end
    return false
  end)
end

--- Warns in the rows that were measured with other code than those of their problem's newest part.
local function flag_outdated(rows, part_of)
  edition.flag_outdated(tables.sort_stably(table.move(rows, 1, #rows, 1, {}), function(a, b)
    return is_older(part_of[a], part_of[b])
  end))
end

--- One sweep from its parts. A point that is in several keeps its newest row, and is added to `repeated`.
local function join(parts, repeated)
  local rows, place, part_of = {}, {}, {}
  if #parts == 1 and is_ranked(parts[1].rows, part_of) then
    return parts[1]
  end
  for _, part in ipairs(tables.sort_stably(parts, is_older)) do
    for _, original in ipairs(part.rows) do
      local row = tables.merge(original)
      local id = points.text(row.point) .. (row.baseline and "\0" or "")
      if place[id] and not row.baseline then
        repeated[#repeated + 1] = part.name .. " " .. layout.label(part, row)
      end
      place[id] = place[id] or #rows + 1
      rows[place[id]], part_of[row] = row, part
    end
  end
  local document = tables.merge(parts[#parts], {rows = {}, parts = coverage.join(parts)})
  local groups = points.group(rows, document.problems)
  for _, group in ipairs(#parts > 1 and smallest_first(groups, document.problems) or groups) do
    if not is_ranked(group, part_of) then
      flag_outdated(group, part_of)
      rank(group)
    end
    table.move(group, 1, #group, #document.rows + 1, document.rows)
  end
  return document
end

--- The documents with the parts of each sweep joined. The given ones are not changed.
---@param documents gpu.Document[]
---@return gpu.Document[] merged
---@return string? note says that some rows gave way to newer ones
return function(documents)
  local keys, parts = {}, {}
  for _, document in ipairs(documents) do
    local key = key_of(document)
    keys[#keys + 1], parts[key] = not parts[key] and key or nil, parts[key] or {}
    table.insert(parts[key], document)
  end
  local merged, repeated = {}, {}
  for i, key in ipairs(keys) do
    merged[i] = parts[key][1].kind == "sweep" and join(parts[key], repeated) or parts[key][1]
  end
  local others = #repeated > 1 and (" and %d more"):format(#repeated - 1) or ""
  return merged, repeated[1] and "measured more than once, and the newest is kept: " .. repeated[1] .. others
end
