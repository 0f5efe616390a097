--- Small sweeps in real workers, on the CPU and timed as briefly as can be.
local tables = require "gpu.tables"

local quick = {}

local DEFAULTS = {devices = {"cpu"}, mode = "hot", timing = {max_samples = 3}, jobs = 2}

--- Runs a sweep, with these fields on top of the quick defaults.
function quick.sweep(...)
  return gpu.sweep(tables.merge(DEFAULTS, ...))
end

--- A field of each row, or of its point, joined by spaces.
function quick.column(results, field)
  local values = {}
  for i, row in ipairs(results.rows) do
    values[i] = tostring(row[field] or row.point[field])
  end
  return table.concat(values, " ")
end

--- The integers from 1 to `last`.
function quick.range(last)
  local values = {}
  for i = 1, last do
    values[i] = i
  end
  return values
end

return quick
