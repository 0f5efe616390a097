--- How the program and its commands end when something is wrong.
local exit = {FAILED = 1, USAGE = 2, INTERRUPTED = 130}

--- Writes a complaint to stderr, after all that has been printed, and returns the exit code.
---@param command? string nil for the program's own
---@param message any
---@param code integer
---@return integer code
function exit.complain(command, message, code)
  io.stdout:flush()
  io.stderr:write(("gpulua%s: %s\n"):format(command and " " .. command or "", message))
  return code
end

return exit
