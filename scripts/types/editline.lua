---@meta gpu.editline

--- Reads lines from the terminal, with editing, history and completion.
local editline = {}

---@class gpu.editline.Editor
local Editor = {}

--- Makes an editor. On Tab, `complete` gets the text before the cursor.
---@param complete fun(typed: string): string?, string? returns text to insert, and text to show below
---@param history_size integer lines
---@return gpu.editline.Editor
function editline.new(complete, history_size) end

--- Reads a line, without its newline. Gives false on Ctrl-C and nil at the end of input.
---@param prompt string with "\1" on both sides of each escape sequence
---@return string|false|nil
function Editor:read(prompt) end

--- Adds a line to those that the arrow keys bring back.
---@param line string
function Editor:remember(line) end

return editline
