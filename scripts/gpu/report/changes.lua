--- Matches the rows of two runs, and judges what became of each.
local layout = require "gpu.report.layout"
local options = require "gpu.options"
local points = require "gpu.report.points"

local changes = {}

--- What may become of a row between two runs.
---@alias gpu.Outcome "slower"|"failed"|"missing"|"unsure"|"faster"|"fixed"|"new"|"same"|"skipped"

--- What became of one row between two runs.
---@class gpu.Change
---@field name string of the benchmark
---@field label string the row's point, as text
---@field outcome gpu.Outcome
---@field old? gpu.Row
---@field new? gpu.Row
---@field change? number the new cost over the old, less 1: 0.05 is 5% slower
---@field noise? number the change in that direction that chance could explain

-- Under 8 samples even the extremes hold the true median less than 99 times in 100. The interval is then the
-- samples' range times these factors either way: the 1% points of Lord's range test.
local RANGE_FACTORS = {[2] = 31.8, [3] = 3.01, [4] = 1.32, [5] = 0.843, [6] = 0.628, [7] = 0.507}
local ONE_SAMPLE_MARGIN = 1.1 -- it has no range

--- What a row costs, with the factors by which the truth may lie below and above that.
local function cost_of(row, metric)
  local cost, low, high = row.median, row.median_interval[1], row.median_interval[2]
  if metric == "speedup" then
    local interval = row.interval or {row.speedup, row.speedup}
    cost, low, high = 1 / row.speedup, 1 / interval[2], 1 / interval[1]
  end
  local below, above = cost / low, high / cost
  if row.samples <= 1 then
    return cost, math.max(below, ONE_SAMPLE_MARGIN), math.max(above, ONE_SAMPLE_MARGIN)
  end
  local margin = 1 + (RANGE_FACTORS[row.samples] or 0) * (high - low) / cost
  return cost, math.max(below, margin), math.max(above, margin)
end

--- A difference counts when it is beyond the threshold and the two intervals do not overlap.
local function judge_timings(change, opts, scale)
  local old, old_below, old_above = cost_of(change.old, opts.metric)
  local new, new_below, new_above = cost_of(change.new, opts.metric)
  local ratio = scale * new / old
  local slower = ratio > 1
  local size, noise = slower and ratio or 1 / ratio, slower and old_above * new_below or old_below * new_above
  change.change, change.noise = ratio - 1, noise - 1
  if size <= 1 + opts.threshold / 100 then
    return "same"
  elseif size <= noise then
    return slower and "unsure" or "same"
  end
  return slower and "slower" or "faster"
end

local function judge(change, opts, scale)
  local old, new = change.old, change.new
  if not old then
    return "new"
  elseif old.status ~= "ok" then
    return new and new.status == "ok" and "fixed" or "skipped"
  elseif not new then
    return "missing"
  elseif new.status ~= "ok" then
    return "failed"
  elseif opts.metric == "speedup" and (old.baseline or not old.speedup) then
    return "skipped"
  elseif opts.metric == "speedup" and not new.speedup then
    return "missing"
  end
  return judge_timings(change, opts, scale)
end

local function id_of(document, row)
  local role = layout.is_yardstick(document, row) and "baseline" or "point"
  return table.concat({role, row.name, points.text(row.point)}, "\0")
end

--- The rows of a run, in order and by what identifies them.
local function index(documents, side)
  local entries, by_id = {}, {}
  for _, document in ipairs(documents) do
    for _, row in ipairs(document.rows) do
      local entry = {id = id_of(document, row), document = document, row = row}
      if by_id[entry.id] then
        local message = "the %s results hold two benchmarks named %s: give each its own name"
        return nil, message:format(side, options.describe(row.name))
      end
      entries[#entries + 1], by_id[entry.id] = entry, entry
    end
  end
  return entries, by_id
end

--- A race with no baseline named takes its slowest entrant, which may be another one in the new run. This is
--- the factor that makes the new costs relative to the old baseline again.
local function rebase(document, new_by_id)
  for _, row in ipairs(document.kind == "race" and document.rows or {}) do
    local now = row.baseline and new_by_id[id_of(document, row)]
    if now then
      return now.row.speedup or 1
    end
  end
  return 1
end

local function change_of(entry, old, new)
  local label = entry.document.kind ~= "bench" and layout.label(entry.document, entry.row) or ""
  return {name = entry.row.name, label = label, old = old and old.row, new = new and new.row}
end

--- A change for each row that is in either run, or nil and why the runs cannot be matched.
---@param old gpu.Document[]
---@param new gpu.Document[]
---@param opts gpu.CompareOptions with the defaults filled in
---@return gpu.Change[]? list
---@return string? problem
function changes.between(old, new, opts)
  local old_entries, old_by_id = index(old, "old")
  local new_entries, new_by_id = index(new, "new")
  if not (old_entries and new_entries) then
    return nil, old_entries and new_by_id or old_by_id --[[@as string]]
  end
  local list = {}
  local function add(change, scale)
    list[#list + 1], change.outcome = change, judge(change, opts, scale)
  end
  for _, entry in ipairs(old_entries) do
    local scale = opts.metric == "speedup" and rebase(entry.document, new_by_id) or 1
    add(change_of(entry, entry, new_by_id[entry.id]), scale)
  end
  for _, entry in ipairs(new_entries) do
    if not old_by_id[entry.id] then
      add(change_of(entry, nil, entry))
    end
  end
  return list
end

return changes
