local system = require "gpu.system"

---@class gpu.Scratch
---@field path string
local Scratch = {}

function Scratch:__close()
  setmetatable(self, nil) -- by the time that it is collected, the name may be that of another folder
  system.remove_tree(self.path)
end

Scratch.__gc = Scratch.__close

--- A new temporary folder, which goes with all that it holds when the result is closed or collected.
---@return gpu.Scratch? scratch
---@return string? problem
return function()
  local path, problem = system.temp_directory()
  return path and setmetatable({path = path}, Scratch), problem
end
