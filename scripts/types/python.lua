---@meta

-- The native half of gpu.python.

---@class gpu.native
local native = {}

--- Starts Python inside this process, and runs the bridge in it. It can be tried only once.
---@param library string the path of libpython
---@param executable string the interpreter whose packages it is to find
---@param bridge string source
function native.python_start(library, executable, bridge) end

--- Calls a function of the bridge. Unless `use` is "no device", it is kept in order with the GPU's work.
---@param use "no device"|"tensors"|"host copies" the last passes a GPU's tensors as copies on the CPU
---@param name string
---@param ... any
---@return boolean returned
---@return any ... its results, or else the kind of failure and its text
function native.python_call(use, name, ...) end
