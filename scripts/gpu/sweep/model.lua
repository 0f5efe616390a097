--- Guesses how good a point is from those that have been tried: a Gaussian process. A point is a list of
--- levels, one for each axis, and two points are the more alike the nearer their levels are.

---@class gpu.Model
---@field private likeness fun(a: integer[], b: integer[]): number
---@field private points integer[][]
---@field private factor number[][] the Cholesky factor of the points' covariance, by rows
---@field private residuals number[] the scores, times the factor's inverse
local Model = {}
Model.__index = Model

local NOISE = 0.02 -- as a share of the scores' variance

--- A model that knows nothing yet.
---@param likeness fun(a: integer[], b: integer[]): number 1 for equal points, and down to 0
---@return gpu.Model
function Model.new(likeness)
  return setmetatable({likeness = likeness, points = {}, factor = {}, residuals = {}}, Model)
end

--- The row that a point would add to the factor, without its diagonal, and the guess that follows from it.
---@private
function Model:solve(point)
  local row, mean, variance = {}, 0.0, 1.0
  for i, known in ipairs(self.points) do
    local above, value = self.factor[i], self.likeness(point, known)
    for j = 1, i - 1 do
      value = value - above[j] * row[j]
    end
    value = value / above[i]
    row[i], mean, variance = value, mean + value * self.residuals[i], variance - value * value
  end
  return row, mean, math.max(variance, 0)
end

--- Learns a point's score. Scores should have a mean near 0 and a deviation near 1.
---@param point integer[]
---@param score number
function Model:add(point, score)
  local row, mean, variance = self:solve(point)
  local n = #self.points + 1
  row[n] = math.sqrt(variance + NOISE)
  self.points[n], self.factor[n], self.residuals[n] = point, row, (score - mean) / row[n]
end

--- The likeliest score of a point, and the deviation of that.
---@param point integer[]
---@return number mean
---@return number deviation
function Model:guess(point)
  local _, mean, variance = self:solve(point)
  return mean, math.sqrt(variance)
end

return Model
