---@meta gpu.json

--- JSON. Integers and floats stay apart (1 and 1.0), and every float comes back exactly.
local json = {}

--- JSON's null, which nil cannot be inside a table.
---@type lightuserdata
json.null = nil

--- A value on one line, with keys sorted. A table with the keys 1 to n is an array, as is an empty one.
--- Raises on what JSON cannot hold: NaN, infinity, functions, mixed keys, strings that are not UTF-8.
---@param value any
---@return string
function json.encode(value) end

--- The value of a text, or nil and what is wrong with it.
---@param text string
---@return any value
---@return string? problem
function json.decode(text) end

--- Marks a table, by its metatable, to be encoded as an object even when it is empty.
---@param fields table
---@return table fields
function json.object(fields) end

return json
