--- A one-line progress bar.
local native = require "gpu.native"

---@class gpu.Progress
---@field private stream? file*
---@field private name string
---@field private total number
---@field private start number seconds
---@field private drawn number when it was last drawn
local Progress = {}
Progress.__index = Progress

local BAR_WIDTH = 24
local REDRAW_SECONDS = 0.1
-- The terminal cuts a long line off while wrapping is off; a wrapped one could not be erased.
local ERASE_LINE, WRAP_OFF, WRAP_ON = "\r\27[K", "\27[?7l", "\27[?7h"

--- A bar for `total` steps. Closing it erases it.
---@param name string
---@param total number
---@param stream? file* a terminal; with none, nothing is drawn
---@return gpu.Progress
function Progress.new(name, total, stream)
  local fields = {name = name, total = total, stream = stream, start = native.clock(), drawn = -math.huge}
  return setmetatable(fields, Progress)
end

--- Shows that `done` steps are finished and that `current` is under way.
---@param done number
---@param current string
function Progress:show(done, current)
  local now = native.clock()
  if not self.stream or now - self.drawn < REDRAW_SECONDS then
    return
  end
  self.drawn = now
  local filled = math.floor(BAR_WIDTH * done / self.total)
  local bar = ("#"):rep(filled) .. ("-"):rep(BAR_WIDTH - filled)
  local left = done > 0 and (", %.0f s left"):format((now - self.start) * (self.total / done - 1)) or ""
  local line = ("%s [%s] %.0f/%.0f%s  %s"):format(self.name, bar, done, self.total, left, current)
  self.stream:write(ERASE_LINE, WRAP_OFF, (line:gsub("%c", " ")), WRAP_ON)
end

--- Erases the bar.
function Progress:__close()
  if self.stream then
    self.stream:write(ERASE_LINE)
  end
end

return Progress
