--- The API as docs/reference.md.
local api = require "gpu.help.api"

local PREAMBLE = [[
# Reference

<!-- Made from the doc comments by `scripts/build.sh docs`. -->

Every public function, and then the [types](#types) with their fields and methods. `help "gemm"` at the REPL,
or `gpulua help gemm`, shows the same. A name or a type that ends in `?` may be nil.]]

--- A type in a table's cell, with the library's own names as links.
local function linked(type)
  return (type:gsub("[|<[]", "\\%0"):gsub("gpu%.([%w_.]+)", function(name)
    return ("[%s](#%s)"):format(name, name:lower():gsub("%.", ""))
  end))
end

local function rows_of(items, label)
  local rows = ""
  for _, item in ipairs(items) do
    local name = item.name == "" and "" or ("`%s%s`"):format(item.name, item.optional and "?" or "")
    rows = rows .. ("\n| %s%s | %s | %s |"):format(label, name:gsub("|", "\\|"), linked(item.type),
      (item.text:gsub("|", "\\|")))
  end
  return rows
end

local function table_of(rows)
  return rows == "" and "" or "| name | type | meaning |\n| --- | --- | --- |" .. rows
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
      add(("%s `%s`"):format(level, api.signature(fn)), fn.text,
        table_of(rows_of(fn.params, "") .. rows_of(fn.returns, "returns ")), fenced(fn.example))
    end
  end

  add(PREAMBLE)
  for _, section in ipairs(api.sections) do
    add("## " .. section.title)
    add_functions("###", section.functions)
  end
  add("## Constants", "Fields of `gpu`.", table_of(rows_of(api.constants, "")), "## Types")
  for _, type in ipairs(api.types) do
    local parents = table.concat(type.parents, " and ")
    add("### " .. type.name:gsub("^gpu%.", ""), type.text, linked(type.alias or ""),
      parents == "" and "" or ("It has the fields of %s."):format(linked(parents)),
      table_of(rows_of(type.fields, "")), fenced(type.example))
    add_functions("####", type.methods)
  end
  return table.concat(blocks, "\n\n") .. "\n"
end
