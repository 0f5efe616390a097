--- The API as one file of definitions for lua-language-server.
local api = require "gpu.help.api"

local function declaration(fn, name)
  local params = {}
  for i, param in ipairs(fn.params) do
    params[i] = param.name
  end
  return ("%s\nfunction %s(%s) end"):format(table.concat(fn.lines, "\n"), name, table.concat(params, ", "))
end

---@return string source
return function()
  local header = "---@meta gpu\n\n--- gpulua's library.\n---@class gpu\n"
  for _, constant in ipairs(api.constants) do
    header = header .. ("---@field %s %s %s\n"):format(constant.name, constant.type, constant.text)
  end
  local blocks, tables = {header .. "gpu = {}"}, {gpu = true, _G = true}
  for _, section in ipairs(api.sections) do
    for _, fn in ipairs(section.functions) do
      local owner = fn.name:match("^(.*)%.") or "_G"
      blocks[#blocks + 1] = not tables[owner] and owner .. " = {}" or nil
      blocks[#blocks + 1], tables[owner] = declaration(fn, fn.name), true
    end
  end
  for _, type in ipairs(api.types) do
    local variable = #type.methods > 0 and "\nlocal " .. type.name:gsub("^gpu%.", "") .. " = {}" or ""
    blocks[#blocks + 1] = table.concat(type.lines, "\n") .. variable
    for _, method in ipairs(type.methods) do
      blocks[#blocks + 1] = declaration(method, method.name)
    end
  end
  return table.concat(blocks, "\n\n") .. "\n\nreturn gpu\n"
end
