--- Which elements of a result are wrong. A large result's mask is never whole: it is made a piece at a time.
local boxes = require "gpu.check.boxes"
local native = require "gpu.native"
local tensors = require "gpu.check.tensors"

local marks = {}

---@class gpu.check.Marks
---@field shape integer[]
---@field device string
---@field count integer how many are wrong
---@field mask? gpu.Tensor the whole mask; without it, `comparison` gives the pieces
---@field comparison? gpu.check.Comparison
local Marks = {}
Marks.__index = Marks

---@param mask gpu.Tensor
---@return gpu.check.Marks
function marks.of_mask(mask)
  local self = {shape = mask.shape, device = mask.device, count = tensors.count(mask), mask = mask}
  return setmetatable(self, Marks)
end

--- The mask of a comparison's wrong elements, and their number.
local function mask_of(comparison)
  local mask = native.empty(comparison.got.shape, {dtype = "bool", device = comparison.got.device})
  return mask, comparison:tally({mask = mask}).wrong
end

---@param comparison gpu.check.Comparison
---@param count integer its wrong elements
---@return gpu.check.Marks
function marks.of_comparison(comparison, count)
  local got = comparison.got
  local self = {shape = got.shape, device = got.device, count = count, comparison = comparison}
  self.mask = got:numel() <= boxes.PIECE and count < got:numel() and mask_of(comparison) or nil
  return setmetatable(self, Marks)
end

--- Calls `visit` for the pieces of a box, though it may skip those in which nothing is wrong.
---@param box gpu.check.Box
---@param visit fun(mask: gpu.Tensor, piece: gpu.check.Box) the mask lasts only for the call
function Marks:each(box, visit)
  for _, piece in ipairs(boxes.split(box, 1, #box.shape)) do
    if self.mask then
      visit(boxes.view(self.mask, piece), piece)
    else
      local mask <close>, count = mask_of(self.comparison:within(piece))
      if count > 0 then
        visit(mask, piece)
      end
    end
  end
end

--- The sums of a piece's mask over the dimensions before `from` and after `to`, as a vector.
local function sum_others(mask, piece, from, to)
  local before, after = boxes.count(piece, 1, from - 1), boxes.count(piece, to + 1)
  if after == 1 then
    return tensors.sum(mask:reshape {before, -1}, 1)
  end
  local partial <close> = tensors.sum(mask:reshape {before, -1, after}, 3)
  return tensors.sum(partial, 1)
end

--- For each index of a box's dimensions `from` to `to`, the number of its wrong elements that have it.
---@param box gpu.check.Box
---@param from integer
---@param to integer
---@return gpu.Tensor? counts it may be nil if all are 0
function Marks:project(box, from, to)
  local shape = {table.unpack(box.shape, from, to)}
  local counts
  self:each(box, function(mask, piece)
    if boxes.count(piece) == boxes.count(box) then
      counts = sum_others(mask, piece, from, to):view(shape)
      return
    end
    counts = counts or native.zeros(shape, {dtype = "i64", device = self.device})
    local part = counts
    for dim = from, to do
      part = part:narrow(dim - from + 1, piece.first[dim] - box.first[dim] + 1, piece.shape[dim])
    end
    local sums <close> = sum_others(mask, piece, from, to)
    local added <close> = part + sums:view(part.shape)
    part:copy(added)
  end)
  return counts
end

return marks
