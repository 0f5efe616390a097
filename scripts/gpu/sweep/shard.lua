--- A fixed share of a sweep. Every shard walks the same points, which are dealt out like cards.
local options = require "gpu.options"

---@class gpu.Shard
---@field text string such as "2/8"
---@field number integer from 1
---@field count integer
---@field private dealt integer
local Shard = {}
Shard.__index = Shard

--- The shard that the option names, or else GPULUA_SHARD; nil if neither does.
---@param text string?
---@return gpu.Shard?
function Shard.new(text)
  local source, variable = "option 'shard'", os.getenv("GPULUA_SHARD")
  if not text and variable ~= "" then
    source, text = "GPULUA_SHARD", variable
  end
  if not text then
    return nil
  end
  local number, count = text:match("^(%d+)/(%d+)$")
  number, count = math.tointeger(tonumber(number) or 0), math.tointeger(tonumber(count) or 0)
  if not (number and count and number >= 1 and number <= count) then
    options.fail("sweep: %s must be I/N with I from 1 to N, such as '2/8', got %s", source,
      options.describe(text))
  end
  return setmetatable({text = text, number = number, count = count, dealt = 0}, Shard)
end

--- This shard's own journal: sgemm.2of8.jsonl for sgemm.jsonl.
---@param path string
---@return string
function Shard:journal(path)
  local stem, extension = path:match("^(.*[^/])(%.[^./]*)$")
  return ("%s.%dof%d%s"):format(stem or path, self.number, self.count, extension or "")
end

--- Deals the next card, and returns whether it comes to this shard.
---@return boolean
function Shard:deal()
  self.dealt = self.dealt + 1
  return (self.dealt - self.number) % self.count == 0
end

--- Goes on as if this many cards had been dealt.
---@param dealt integer
function Shard:skip_to(dealt)
  self.dealt = dealt
end

return Shard
