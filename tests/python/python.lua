--- Runs the scripts of this folder, which need NumPy and the safetensors package.
local support = require "support"

local python = {}

local NAMED = os.getenv("GPULUA_PYTHON")
local usable

--- Skips the running test if `python3` lacks the packages. A Python that GPULUA_PYTHON names must have them.
function python.needs_packages()
  if usable == nil then
    usable = NAMED ~= nil or support.run {"sh", "-c", "python3 -c 'import numpy, safetensors'"}.code == 0
  end
  if not usable then
    pending("needs Python with NumPy and safetensors")
  end
end

--- Runs a script of this folder with some arguments, and fails if it does.
function python.run(script, ...)
  local result = support.run {NAMED or "python3", support.root .. "/tests/python/" .. script, ...}
  assert(result.code == 0, result.stdout .. result.stderr)
end

return python
