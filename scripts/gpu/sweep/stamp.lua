local native = require "gpu.native"

--- A text that changes when a file does: a kernel's source, by its absolute path, or a library, by the name
--- that the loader knows. It is empty if there is no such file.
---@param file string
---@return string
return function(file)
  if not file:find("^/") then
    return native.library_stamp(file) or ""
  end
  local source <close> = io.open(file, "rb")
  return source and native.digest(source:read("a") or "") or ""
end
