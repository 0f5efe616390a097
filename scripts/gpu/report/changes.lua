--- Matches the rows of two sides, the old results and the new, and judges what became of each.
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
---@field runs integer the most times that either side measured it
---@field spread number the slowest of those over the fastest, less 1

-- Under 8 samples even the extremes hold the true median less than 99 times in 100. The interval is then the
-- samples' range times these factors either way: the 1% points of Lord's range test.
local RANGE_FACTORS = {[2] = 31.8, [3] = 3.01, [4] = 1.32, [5] = 0.843, [6] = 0.628, [7] = 0.507}
local ONE_SAMPLE_MARGIN = 1.1 -- it has no range
-- Seconds. What a pair of events adds to a sample on a GPU differs by up to this much between processes.
local EVENT_JITTER = 1e-6

---@class gpu.changes.Entry A row of one side.
---@field document gpu.Document
---@field row gpu.Row
---@field runs integer how many times the side measured it
---@field slowest number the highest median of those

local function cost_of(row, metric)
  return metric == "speedup" and 1 / (row.speedup or 0) or row.median
end

--- The factors by which a row's true cost may lie below and above the measured one.
local function doubt_of(entry, metric)
  local row = entry.row
  local cost, low, high = cost_of(row, metric), row.median_interval[1], row.median_interval[2]
  if metric == "speedup" then
    local interval = row.interval or {row.speedup, row.speedup}
    low, high = 1 / interval[2], 1 / interval[1]
  end
  local margin = row.samples <= 1 and ONE_SAMPLE_MARGIN
    or 1 + (RANGE_FACTORS[row.samples] or 0) * (high - low) / cost
  local span = row.median * (row.repeats or 1)
  local jitter = entry.document.machine.arch and 1 + EVENT_JITTER / 2 / span or 1
  return math.max(cost / low, margin, jitter), math.max(high / cost, margin, jitter)
end

--- A race with no baseline named takes its slowest candidate, which may be another one in the new run. This
--- is the factor that makes the new costs relative to the old baseline again.
local function rebase(old, new)
  local baseline
  for _, row in ipairs(old.kind == "race" and old.rows or {}) do
    baseline = row.baseline and row.point.entrant or baseline
  end
  for _, row in ipairs(baseline and new.rows or {}) do
    if row.point.entrant == baseline then
      return row.speedup or 1
    end
  end
  return 1
end

--- A difference counts when it is beyond the threshold and the two intervals do not overlap.
local function judge_timings(old, new, opts)
  local old_below, old_above = doubt_of(old, opts.metric)
  local new_below, new_above = doubt_of(new, opts.metric)
  local scale = opts.metric == "speedup" and rebase(old.document, new.document) or 1
  local ratio = scale * cost_of(new.row, opts.metric) / cost_of(old.row, opts.metric)
  local slower = ratio > 1
  local size, noise = slower and ratio or 1 / ratio, slower and old_above * new_below or old_below * new_above
  local outcome = slower and "slower" or "faster"
  if size <= 1 + opts.threshold / 100 then
    outcome = "same"
  elseif size <= noise then
    outcome = slower and "unsure" or "same"
  end
  return outcome, ratio - 1, noise - 1
end

--- The outcome, and for two timings the change and the noise.
local function judge(old, new, opts)
  if not old then
    return "new"
  elseif old.row.status ~= "ok" then
    return new and new.row.status == "ok" and "fixed" or "skipped"
  elseif not new then
    return "missing"
  elseif new.row.status ~= "ok" then
    return "failed"
  elseif opts.metric == "speedup" and (old.row.baseline or not old.row.speedup) then
    return "skipped"
  elseif opts.metric == "speedup" and not new.row.speedup then
    return "missing"
  end
  return judge_timings(old, new, opts)
end

--- Where and how a document's rows were timed.
---@param document gpu.Document
---@return string
function changes.conditions(document)
  return ("%s, %s, %s clock"):format(document.machine.name, document.mode, document.clock)
end

--- Of several runs of a row the fastest stands, since bad luck only ever adds time. A failure stands above
--- that in the new results, and below it in the old.
local function repeat_entry(entry, document, row, side, metric)
  local replaces = row.status ~= "ok" and side == "new"
  if row.status == "ok" then
    replaces = entry.row.status ~= "ok" and side == "old"
      or entry.row.status == "ok" and cost_of(row, metric) < cost_of(entry.row, metric)
  end
  entry.runs, entry.slowest = entry.runs + 1, math.max(entry.slowest, row.median or 0)
  if replaces then
    entry.document, entry.row = document, row
  end
end

--- The entries of a side by what identifies them, and those ids in order.
local function index(documents, side, metric)
  local entries, ids = {}, {}
  for _, document in ipairs(documents) do
    if document.machine.emulated then
      return nil, ("the %s results come from the emulator, where nothing was timed"):format(side)
    end
    for _, row in ipairs(document.rows) do
      local role = layout.is_yardstick(document, row) and "baseline" or "point"
      local id = table.concat({role, row.name, points.text(row.point)}, "\0")
      if not entries[id] then
        ids[#ids + 1], entries[id] = id, {document = document, row = row, runs = 1, slowest = row.median or 0}
      elseif changes.conditions(entries[id].document) == changes.conditions(document) then
        repeat_entry(entries[id], document, row, side, metric)
      else
        return nil, ("the %s results have %s both on %s and on %s"):format(side, options.describe(row.name),
          changes.conditions(entries[id].document), changes.conditions(document))
      end
    end
  end
  return entries, ids
end

local function change_of(old, new, opts)
  local entry = old or new
  local change = {name = entry.row.name, old = old and old.row, new = new and new.row, runs = 1, spread = 0}
  change.label = entry.document.kind ~= "bench" and layout.label(entry.document, entry.row) or ""
  change.outcome, change.change, change.noise = judge(old, new, opts)
  for _, side in pairs({old, new}) do
    if side.row.status == "ok" and not layout.is_yardstick(side.document, side.row) then -- each shard has one
      change.runs = math.max(change.runs, side.runs)
      change.spread = math.max(change.spread, side.slowest / side.row.median - 1)
    end
  end
  return change
end

--- A change for each row that is on either side, or nil and why the sides cannot be matched.
---@param old gpu.Document[]
---@param new gpu.Document[]
---@param opts gpu.CompareOptions with the defaults filled in
---@return gpu.Change[]? list
---@return string? problem
function changes.between(old, new, opts)
  local old_entries, old_ids = index(old, "old", opts.metric)
  local new_entries, new_ids = index(new, "new", opts.metric)
  if not (old_entries and new_entries) then
    return nil, tostring(old_entries and new_ids or old_ids)
  end
  local list = {}
  for i, id in ipairs(old_ids --[[@as string[] ]]) do
    list[i] = change_of(old_entries[id], new_entries[id], opts)
  end
  for _, id in ipairs(new_ids --[[@as string[] ]]) do
    list[#list + 1] = not old_entries[id] and change_of(nil, new_entries[id], opts) or nil
  end
  return list
end

return changes
