--- The status that a row of results gets when its code raises an error.
local status = {}

-- The host marks these kinds of error in their text. A dead context comes first: it outranks its cause.
local MARKS = {
  {text = "device fault: ", status = "crash"},
  {text = "compile error: ", status = "compile"},
  {text = "unsupported: ", status = "unsupported"},
}

--- Every status, in the order in which summaries list them.
status.ALL = {"ok", "wrong", "compile", "unsupported", "error", "crash", "timeout"}

--- The status for an error.
---@param message any
---@return "crash"|"compile"|"unsupported"|"error"
function status.of_error(message)
  for _, mark in ipairs(MARKS) do
    if tostring(message):find(mark.text, 1, true) then
      return mark.status
    end
  end
  return "error"
end

return status
