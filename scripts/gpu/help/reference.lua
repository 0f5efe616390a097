--- The API as docs/reference.md.
local api = require "gpu.help.api"

local PREAMBLE = [[
# Reference

<!-- Made from the doc comments by `scripts/build.sh docs`. -->

Every public function, and then the [types](#types) with their fields and methods. `help "gemm"` at the REPL,
or `gpulua help gemm`, shows the same. A name or a type that ends in `?` may be nil.]]

--- A type, with the library's own names as links.
local function linked(type)
  return (type:gsub("[<[]", "\\%0"):gsub("gpu%.([%w_.]+)", function(name)
    return ("[%s](#%s)"):format(name, name:lower():gsub("%.", ""))
  end))
end

local function name_of(item)
  return item.name == "" and "" or ("`%s%s`"):format(item.name, item.optional and "?" or "")
end

local function table_of(fields)
  local rows = {#fields > 0 and "| field | type | meaning |\n| --- | --- | --- |" or nil}
  for i, field in ipairs(fields) do
    local cells = {name_of(field), linked(field.type), field.text}
    rows[i + 1] = "| " .. table.concat(cells, "\t"):gsub("|", "\\|"):gsub("\t", " | ") .. " |"
  end
  return table.concat(rows, "\n")
end

--- Parameters or results, as a sentence.
local function sentence(verb, items)
  local parts = {}
  for i, item in ipairs(items) do
    local part = item.name == "" and linked(item.type) or ("%s (%s)"):format(name_of(item), linked(item.type))
    parts[i] = item.text == "" and part or part .. ", " .. item.text
  end
  return #parts > 0 and ("- %s %s.\n"):format(verb, table.concat(parts, "; ")) or ""
end

local function fenced(example)
  return example == "" and "" or "```lua\n" .. example .. "\n```"
end

---@return string markdown
return function()
  local blocks = {}
  local function add(...)
    for _, block in ipairs({...}) do
      blocks[#blocks + 1] = block ~= "" and block or nil
    end
  end
  local function add_functions(level, functions)
    for _, fn in ipairs(functions) do
      local list = sentence("Takes", fn.params) .. sentence("Returns", fn.returns)
      add(("%s `%s`"):format(level, api.signature(fn)), fn.text, list:sub(1, -2), fenced(fn.example))
    end
  end

  add(PREAMBLE)
  for _, section in ipairs(api.sections) do
    add("## " .. section.title)
    add_functions("###", section.functions)
  end
  add("## Constants", "Fields of `gpu`.", table_of(api.constants), "## Types")
  for _, type in ipairs(api.types) do
    local parents = table.concat(type.parents, " and ")
    add("### " .. type.name:gsub("^gpu%.", ""), type.text, linked(type.alias or ""),
      parents == "" and "" or ("It has the fields of %s."):format(linked(parents)),
      table_of(type.fields), fenced(type.example))
    add_functions("####", type.methods)
  end
  return table.concat(blocks, "\n\n") .. "\n"
end
