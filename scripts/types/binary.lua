---@meta gpu.binary

--- What the build put into the program.
---@class gpu.binary
---@field version string such as "0.1.0"
---@field cuda boolean false in a CPU-only build
local binary = {}

--- The paths of the embedded files, such as "gpu/init.lua" and "kernels/gemm/naive.cu".
---@return string[]
function binary.files() end

--- The content of an embedded file, if there is one with this path.
---@param path string
---@return string?
function binary.read(path) end

--- What `package.path` and `package.cpath` are when the environment sets neither.
---@return string path
---@return string cpath
function binary.default_paths() end

return binary
