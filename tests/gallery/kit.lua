--- What the gallery's problems share.
local system = require "gpu.system"

local FOLDER = system.parent(assert(system.real_path(debug.getinfo(1, "S").source:sub(2))))

local kit = {FOLDER = FOLDER, BLOCK = 256, FAST_MATH = "--use_fast_math"}

--- A new kernel, with variables of its own, from a file of this folder.
function kit.kernel(file, name, options)
  return gpu.kernel {file = FOLDER .. "/" .. file, name = name, options = options}
end

--- The `make` of a candidate that is one kernel, which `launch(kernel, d, p)` starts.
function kit.maker(file, name, launch, options)
  return function()
    local kernel = kit.kernel(file, name, options)
    return function(d, p) launch(kernel, d, p) end
  end
end

--- How many pieces of `size` it takes to cover `count`.
function kit.pieces(count, size)
  return (count + size - 1) // size
end

--- A launch with at least this many threads.
function kit.threads(count)
  return {grid = kit.pieces(count, kit.BLOCK), block = kit.BLOCK}
end

--- A launch with this many blocks.
function kit.blocks(count)
  return {grid = count, block = kit.BLOCK}
end

return kit
