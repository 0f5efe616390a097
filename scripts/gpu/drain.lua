local native = require "gpu.native"
local process = require "gpu.process"

--- Reads a child's standard output until the child ends.
---@param child gpu.process.Child
---@param timeout? number seconds; for ever unless given
---@return string output
---@return integer? code nil if the time ran out
return function(child, timeout)
  local parts, deadline = {}, timeout and native.clock() + timeout
  local code
  repeat
    process.poll({child}, deadline and deadline - native.clock())
    code = child:wait(0)
    parts[#parts + 1] = child:read("stdout")
  until code or deadline and native.clock() >= deadline
  return table.concat(parts), code
end
