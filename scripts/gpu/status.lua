--- The status that a row of results gets when its code raises an error.
local native = require "gpu.native"

local status = {}

-- A script has only text to raise, so it names a kind with these words, as gpulua's own messages do. A dead
-- context comes first: it outranks its cause.
local MARKS = {
  {text = "device fault: ", status = "crash"},
  {text = "compile error: ", status = "compile"},
  {text = "unsupported: ", status = "unsupported"},
}

--- The kinds of fault that the emulator finds in a kernel.
local FINDINGS = {"stray read", "stray write", "misaligned", "race", "uninitialised", "barrier", "trap"}
local is_finding = {}
for _, kind in ipairs(FINDINGS) do
  is_finding[kind], MARKS[#MARKS + 1] = true, {text = (": %s: in "):format(kind), status = kind}
end

--- Every status, in the order in which summaries list them.
status.ALL = {"ok", "wrong", "compile", "unsupported", "error", "crash", "timeout"}

--- The status for an error, or the kind of fault that the emulator found. One that gpulua raised has
--- its kind as a value, whatever text it quotes.
---@param problem any
---@return gpu.FaultKind|"unsupported"
function status.of_error(problem)
  local kind = native.error_kind(problem)
  if kind then
    return kind == "memory" and "error" or kind --[[@as "error"]]
  end
  for _, mark in ipairs(MARKS) do
    if tostring(problem):find(mark.text, 1, true) then
      return mark.status
    end
  end
  return "error"
end

--- Whether an error is a fault that the emulator found.
---@param problem any
---@return boolean
function status.is_finding(problem)
  return is_finding[status.of_error(problem)] ~= nil
end

--- Whether an error is a verdict on a candidate, and no mistake in the script: a refusal, or a fault that the
--- emulator found.
---@param problem any
---@return boolean
function status.is_verdict(problem)
  return status.of_error(problem) == "unsupported" or status.is_finding(problem)
end

return status
