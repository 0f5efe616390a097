--- Makes a gallery's candidates launch their kernels through host functions.
local kit = require "gallery.kit"

local function dim3(extent)
  extent = type(extent) == "table" and extent or {extent}
  return gpu.bytes(string.pack("III", extent[1], extent[2] or 1, extent[3] or 1))
end

local function make_with(kernel, entry)
  local real = kit.kernel
  kit.kernel = kernel
  local _ <close> = setmetatable({}, {__close = function() kit.kernel = real end})
  return entry.make()
end

--- A launcher for each kernel of these entries. Those of one file share a library, and so its variables.
local function build(entries)
  local units = {}
  for _, entry in ipairs(entries) do
    make_with(function(file, name, options)
      local key = file .. (options or "")
      local unit = units[key] or {file = file, options = options, names = {}, places = {}}
      if not unit.places[name] then
        table.insert(unit.names, ("Behind<%s>::solve"):format(name))
        units[key], unit.places[name] = unit, #unit.names
      end
    end, entry)
  end
  for _, unit in pairs(units) do
    unit.solves = {gpu.host_function {source = ('#include "%s"\n#include "solve.cuh"'):format(unit.file),
      include = kit.FOLDER, name = unit.names, options = unit.options}}
  end
  return units
end

--- Returns a function from one of the entries to its candidate.
return function(entries)
  local units = build(entries)
  return function(entry)
    return make_with(function(file, name, options)
      local unit = units[file .. (options or "")]
      local solve = unit.solves[unit.places[name]]
      return {launch = function(_, opts, ...)
        solve(dim3(opts.grid), dim3(opts.block), opts.shared or 0, ...)
      end}
    end, entry)
  end
end
