local interpreter = require "gpu.python.interpreter"
local native = require "gpu.native"

--- A text that changes when a file does: a kernel's source, by its absolute path, or a library, by the name
--- that the loader knows. It is empty if there is no such file. "python" stands for it and its packages.
---@param file string
---@return string
return function(file)
  if file == "python" then
    return interpreter.stamp()
  elseif not file:find("^/") then
    return native.library_stamp(file) or ""
  end
  local source <close> = io.open(file, "rb")
  return source and native.digest(source:read("a") or "") or ""
end
