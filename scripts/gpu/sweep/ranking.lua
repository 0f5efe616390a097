--- Ranks the rows of one problem. Points may be timed minutes apart on a card that drifts, so those that
--- could win meet again in a final, in turns with each other and the baseline.
local stats = require "gpu.timing.stats"

local ranking = {}

local MOST_FINALISTS = 6
local FINAL_MARGIN = 1.1 -- times the best median
local SAME_SPEED = 1.005 -- a smaller lead than this is a tie, however certain

local function by_median(a, b)
  return a.median < b.median
end

--- The "ok" rows, fastest first, split into the finalists and the rest.
---@param rows gpu.Row[]
---@return gpu.Row[] finalists
---@return gpu.Row[] rest
function ranking.shortlist(rows)
  local ranked, finalists, rest = {}, {}, {}
  for _, row in ipairs(rows) do
    ranked[#ranked + 1] = row.status == "ok" and row or nil
  end
  table.sort(ranked, by_median)
  for i, row in ipairs(ranked) do
    local could_win = i <= MOST_FINALISTS and row.median <= FINAL_MARGIN * ranked[1].median
    table.insert(could_win and finalists or rest, row)
  end
  return finalists, rest
end

--- Gives each row its speedup over a baseline that was timed apart from it.
---@param rows gpu.Row[]
---@param baseline gpu.Row
function ranking.compare(rows, baseline)
  local base = baseline.median_interval
  baseline.speedup = 1.0
  for _, row in ipairs(rows) do
    if row.status == "ok" then
      row.speedup = baseline.median / row.median
      row.interval = {base[1] / row.median_interval[2], base[2] / row.median_interval[1]}
    end
  end
end

--- Sorts the finalists by their times in the final, and marks those that cannot be told from the winner.
---@param finalists gpu.Row[]
---@param samples table<gpu.Row, number[]> from the final
---@param baseline? gpu.Row if it took part
function ranking.judge_final(finalists, samples, baseline)
  table.sort(finalists, by_median)
  for i, row in ipairs(finalists) do
    if baseline then
      row.speedup, row.interval = stats.speedup(samples[row], samples[baseline])
    end
    local _, lead = stats.speedup(samples[finalists[1]], samples[row])
    row.tied = i > 1 and lead[1] < SAME_SPEED or nil
  end
end

--- Numbers the rows: the finalists, then the rest.
---@param finalists gpu.Row[]
---@param rest gpu.Row[]
function ranking.number(finalists, rest)
  for i, row in ipairs(finalists) do
    row.rank = i
  end
  for i, row in ipairs(rest) do
    row.rank = #finalists + i
  end
end

return ranking
