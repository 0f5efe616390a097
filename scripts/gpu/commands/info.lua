--- Describe the device and the libraries.
local args = require "gpu.args"

local ABOUT = "Describes the device and the libraries."

return function(arguments)
  args({}, {arguments = arguments, program = "gpulua info", about = ABOUT})
  local usable, why = pcall(gpu.device)
  if not usable then
    io.stderr:write("gpulua: ", why, "\n")
    return 1
  end
  print(gpu.info())
  return 0
end
