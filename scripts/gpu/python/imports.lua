--- Reads what Python source imports, with no Python. It errs towards finding too much.
local source = require "gpu.kernel.source"
local system = require "gpu.system"

local imports = {}

--- A module beside the user's file.
---@class gpu.python.Neighbour
---@field name string as Python imports it
---@field path string
---@field text string

local NAME = "[%w_.\128-\255]+"

--- A text less its comments and strings, where an `import` is only a word.
local function code_of(text)
  local parts, from, at = {}, 1, text:find("[#'\"]")
  while at do
    local mark = text:match("^'''", at) or text:match('^"""', at) or text:sub(at, at)
    local ending = mark == "#" and "%f[\n]" or #mark == 1 and "[\n" .. mark .. "]" or mark
    parts[#parts + 1] = text:sub(from, at - 1)
    from = (select(2, text:find(ending, at + #mark)) or #text) + 1
    at = text:find("[#'\"]", from)
  end
  return table.concat(parts) .. text:sub(from)
end

--- The dotted names that a text may import. Those that start with a dot are taken to be in `package`.
local function names_in(text, package)
  local names = {}
  text = code_of(text:gsub("\\[\\'\"]", "")):gsub("\\\n", " "):gsub("import%s*(%b())", function(list)
    return "import " .. list:gsub("[()\n]", " ")
  end)
  for statement in text:gmatch("[^\n;:]+") do
    local from, list = statement:match("^%s*from%s+(" .. NAME .. ")%s+import%s+(.*)")
    if from and from:find("^%.") then
      local dots, rest = from:match("^%.(%.*)(.*)")
      local base = ("." .. package):gsub(("%.[^.]*"):rep(#dots) .. "$", "", 1)
      from = (base .. "." .. rest):match("^%.*(.-)%.*$")
    end
    names[#names + 1] = from
    for item in (list or statement:match("^%s*import%s+(.*)") or ""):gmatch("[^,]+") do
      names[#names + 1] = (from and from .. "." or "") .. (item:match(NAME) or "")
    end
  end
  return names
end

--- The file of a module under a folder, and the package that its relative imports start from.
local function locate(folder, name)
  local stem = folder .. "/" .. name:gsub("%.", "/")
  if system.kind(stem .. "/__init__.py") == "file" then
    return stem .. "/__init__.py", name
  elseif system.kind(stem .. ".py") == "file" then
    return stem .. ".py", name:match("^(.*)%.") or ""
  end
end

-- These are found among the installed packages first, whatever a file in the folder is named.
local LIBRARIES = {cupy = true, numpy = true, torch = true, triton = true}

--- Follows a text's imports through the modules of a folder.
---@param text string
---@param folder? string
---@return table<string, true> libraries those of NumPy, PyTorch, Triton and CuPy that are imported
---@return gpu.python.Neighbour[] neighbours
function imports.follow(text, folder)
  local libraries, neighbours, seen = {}, {}, {}
  local function visit(code, package)
    for _, dotted in ipairs(names_in(code, package)) do
      local name
      for part in dotted:gmatch("[^.]+") do
        name = name and name .. "." .. part or part
        libraries[name] = LIBRARIES[name]
        local path, inside
        if folder and not (seen[name] or LIBRARIES[name]) then
          path, inside = locate(folder, name)
        end
        seen[name] = true
        if path then
          local own = source.clean("python", source.read("python", path), path)
          table.insert(neighbours, {name = name, path = path, text = own})
          visit(own, inside)
        end
      end
    end
  end
  visit(text, "")
  return libraries, neighbours
end

return imports
