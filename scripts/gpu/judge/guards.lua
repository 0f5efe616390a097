--- Tries a candidate against guard pages. A stray access there kills the process that makes it, so this runs
--- in the parent, and only asks a worker.
local counts = require "gpu.timing.counts"

local guards = {}

--- Has the candidate called once, with every tensor against guard pages, or with only one.
---@alias gpu.guards.Try fun(side: "end"|"start", only?: string): gpu.Verdict

local SIDES = {["end"] = "past the end", start = "before the start"}

--- The first fault on either side, and that side. The emulator has seen every stray access already.
---@param try gpu.guards.Try
---@return gpu.Verdict? fault
---@return "end"|"start"|nil side
function guards.run(try)
  for _, side in ipairs(counts.is_emulated() and {} or {"end", "start"}) do
    local found = try(side)
    if found.kind then
      return found, side
    end
  end
end

--- A candidate that was right between margins, and crashed against guard pages, reads what it does not use.
--- The tensor to blame is the one whose pages alone bring the crash back.
---@param try gpu.guards.Try
---@param fault gpu.Verdict
---@param side? "end"|"start"
---@param names string[] of the tensors
---@return gpu.Verdict
function guards.blame(try, fault, side, names)
  for _, name in ipairs(side and fault.kind == "crash" and names or {}) do
    if try(side --[[@as "end"]], name).kind == "crash" then
      local message = ("%s is read %s\n%s"):format(name, SIDES[side], fault.message)
      return {kind = "stray read", operand = name, message = message}
    end
  end
  return fault
end

--- Both of the above.
---@param try gpu.guards.Try
---@param names string[]
---@return gpu.Verdict? fault
function guards.prove(try, names)
  local fault, side = guards.run(try)
  return fault and guards.blame(try, fault, side, names)
end

return guards
