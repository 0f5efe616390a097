--- Shows how far a sweep has got: as a one-line bar on a terminal, and as a line now and then in a log.
local format = require "gpu.format"
local native = require "gpu.native"

---@class gpu.Progress
---@field private stream file*
---@field private is_log? boolean
---@field private name string
---@field private total number
---@field private current string the latest point
---@field private start number seconds
---@field private due number when it may next be shown
local Progress = {}
Progress.__index = Progress

local BAR_WIDTH = 24
local REDRAW_SECONDS = 0.1
local LOG_SECONDS = 10 -- also before the first line, so that short sweeps stay silent
-- The terminal cuts a long line off while wrapping is off; a wrapped one could not be erased.
local ERASE_LINE, WRAP_OFF, WRAP_ON = "\r\27[K", "\27[?7l", "\27[?7h"

--- The progress of `total` steps. Closing it erases the bar.
---@param name string
---@param total number
---@param stream file*
---@param is_log? boolean the stream is no terminal
---@return gpu.Progress
function Progress.new(name, total, stream, is_log)
  local fields = {name = name, total = total, stream = stream, is_log = is_log, current = ""}
  fields.start = native.clock()
  fields.due = fields.start + (is_log and LOG_SECONDS or 0)
  return setmetatable(fields, Progress)
end

--- Writes a line that stays.
---@param text string
function Progress:say(text)
  local line = ("gpulua: %s: %s"):format(self.name, text):gsub("%c", " ")
  self.stream:write((self.is_log and "" or ERASE_LINE) .. line .. "\n")
end

---@private
function Progress:draw(done, elapsed, doing)
  local filled = math.floor(BAR_WIDTH * done / self.total)
  local bar = ("#"):rep(filled) .. ("-"):rep(BAR_WIDTH - filled)
  local left = done > 0 and (", %.0f s left"):format(elapsed * (self.total / done - 1)) or ""
  local line = ("%s [%s] %.0f/%.0f%s  %s"):format(self.name, bar, done, self.total, left, doing)
  self.stream:write(ERASE_LINE, WRAP_OFF, (line:gsub("%c", " ")), WRAP_ON)
end

--- Shows that `done` steps are finished, if it is time to.
---@param done number
---@param current? string the latest point, if there is a new one
---@param compiles? integer how many are under way
function Progress:show(done, current, compiles)
  local now = native.clock()
  self.current = current or self.current
  if now < self.due then
    return
  end
  self.due = now + (self.is_log and LOG_SECONDS or REDRAW_SECONDS)
  local doing = (compiles or 0) > 0 and (" (%s running)"):format(format.count(compiles or 0, "compile")) or ""
  if self.is_log then
    self:say(("%.0f of %.0f points after %.0f s%s"):format(done, self.total, now - self.start, doing))
  else
    self:draw(done, now - self.start, self.current .. doing)
  end
end

--- Erases the bar.
function Progress:__close()
  if not self.is_log then
    self.stream:write(ERASE_LINE)
  end
end

return Progress
