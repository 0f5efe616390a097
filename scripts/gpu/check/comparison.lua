--- A result beside its answer and tolerances, ready to be tallied: whole, in part, or with something changed.
local boxes = require "gpu.check.boxes"
local native = require "gpu.native"
local tables = require "gpu.tables"

local comparison = {}

--- An element may be off by bound + rtol * |want| + atol.
---@class gpu.check.Comparison
---@field got gpu.Tensor
---@field want gpu.Tensor on any device; it and the bound broadcast to the result's shape
---@field bound? gpu.Tensor
---@field rtol number
---@field atol number
local Comparison = {}
Comparison.__index = Comparison

---@param fields gpu.check.Comparison
---@return gpu.check.Comparison
function comparison.new(fields)
  return setmetatable(fields, Comparison)
end

--- A copy with some other fields.
---@param changes table
---@return gpu.check.Comparison
function Comparison:with(changes)
  return comparison.new(tables.merge(self, changes))
end

--- The comparison of the elements in a box.
---@param box gpu.check.Box
---@return gpu.check.Comparison
function Comparison:within(box)
  local function part(t)
    return t and boxes.view(t:expand(self.got.shape), box)
  end
  return self:with {got = part(self.got), want = part(self.want), bound = part(self.bound)}
end

--- One pass over the elements.
---@param extra? gpu.native.TallyOptions
---@return gpu.native.Tally
function Comparison:tally(extra)
  local opts = tables.merge({bound = self.bound, rtol = self.rtol, atol = self.atol}, extra or {})
  return native.tally(self.got, self.want, opts)
end

return comparison
