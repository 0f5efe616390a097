--- The values that every gpulua process can find by name, and so need not be copied: modules, the functions
--- of libraries, and the metatables of native types.
local tables = require "gpu.tables"

local names = {}

local BASIC = [[assert collectgarbage dofile error getmetatable ipairs load loadfile next pairs pcall
  print rawequal rawget rawlen rawset require select setmetatable tonumber tostring type warn xpcall]]

--- Whether a function is the user's, and not one of Lua's, gpulua's or a C module's.
---@param fn function
---@return boolean
function names.is_users(fn)
  local info = debug.getinfo(fn, "S")
  return info.what ~= "C" and not info.source:find("^@gpu/")
end

-- A sweep asks for the modules twice a point, so they are indexed again only when `package.loaded` changes.
local modules, indexed, indexed_count = {}, {}, 0

local function is_indexed()
  local count, known = 0, indexed
  for name, module in next, package.loaded do
    if known[name] ~= module then
      return false
    end
    count = count + 1
  end
  return count == indexed_count
end

--- The loaded modules, by value. One that has two names gets the first in the alphabet.
---@return table<table|function, string> modules which callers share, and must not change
function names.modules()
  if is_indexed() then
    return modules
  end
  modules, indexed, indexed_count = {}, {}, 0
  for name, module in next, package.loaded do
    indexed[name], indexed_count = module, indexed_count + 1
    local has_identity = type(module) == "table" or type(module) == "function"
    if has_identity and type(name) == "string" and name < (modules[module] or "\255") then
      modules[module] = name
    end
  end
  return modules
end

--- The library functions and open files that are fields of modules, by value.
---@return table<function|userdata, string[]> places the module and the field
function names.members()
  local members = {}
  for name in BASIC:gmatch("%S+") do
    members[rawget(_G, name) or names] = {"_G", name}
  end
  for _, name in ipairs(tables.sorted_keys(package.loaded)) do
    local module = name ~= "_G" and package.loaded[name]
    for field, value in next, type(module) == "table" and module or {} do
      local is_library = type(value) == "function" and not names.is_users(value)
        or name == "io" and io.type(value)
      local known = members[value]
      if is_library and type(field) == "string" and (not known or known[1] == name and field < known[2]) then
        members[value] = {name, field}
      end
    end
  end
  return members
end

--- The name under which a table is the metatable of a native type, if it is one.
---@param value table
---@return string?
function names.of_type(value)
  local name = rawget(value, "__name")
  return type(name) == "string" and rawequal(debug.getregistry()[name], value) and name or nil
end

--- The functions that the user has added to Lua's libraries, such as a `string.split`.
---@return table<string, table<string, function>> additions by library, then by name
function names.additions()
  local additions = {}
  for _, library in ipairs({"math", "string", "table"}) do
    for field, value in pairs(package.loaded[library]) do
      if type(value) == "function" and names.is_users(value) then
        additions[library] = tables.merge(additions[library] or {}, {[field] = value})
      end
    end
  end
  return additions
end

return names
