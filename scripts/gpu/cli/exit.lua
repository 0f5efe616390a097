--- How a command ends when something is wrong.
local exit = {FAILED = 1, USAGE = 2}

--- Writes the command's complaint to stderr, after all that it has printed, and returns the exit code.
---@param command string
---@param message any
---@param code integer
---@return integer code
function exit.complain(command, message, code)
  io.stdout:flush()
  io.stderr:write(("gpulua %s: %s\n"):format(command, message))
  return code
end

return exit
