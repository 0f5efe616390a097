--- Sums up the speedups of several problems.
---@param speedups number[]
---@return number mean the geometric one; NaN if there are none
---@return number worst
return function(speedups)
  local log_sum, worst = 0, math.huge
  for _, speedup in ipairs(speedups) do
    log_sum, worst = log_sum + math.log(speedup), math.min(worst, speedup)
  end
  return math.exp(log_sum / #speedups), worst
end
