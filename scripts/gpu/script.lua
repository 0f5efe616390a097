--- What users' code is given wherever it runs: as a script, at the REPL or as a test.
local script = {}

local running ---@type function? not a field, or tracebacks would name the chunk after it

--- Makes `require` look in a folder before the usual places.
---@param folder string
function script.require_from(folder)
  package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(folder, folder, package.path)
  package.cpath = ("%s/?.so;%s"):format(folder, package.cpath)
end

--- Runs a chunk by a tail call, so that a traceback says "main chunk" and not the name of a variable of ours.
---@param chunk function
---@param ... any
---@return any ...
function script.call(chunk, ...)
  running = chunk
  return chunk(...)
end

--- The chunk that was last called: the script, some `-e` code or an entry at the REPL.
---@return function?
function script.running()
  return running
end

--- An error value as text, with a hint if a habit from Python explains it.
---@param problem any
---@return string
function script.message(problem)
  if type(problem) == "string" then
    return require("gpu.habits").explain(problem)
  end
  local shown, text = pcall(require "gpu.inspect", problem)
  return shown and text or ("(error object is a %s value)"):format(type(problem))
end

local function is_ours(frame)
  return frame:match("^\t%[C%]") or frame:match("^\tgpu/") or frame:match("^\t%(%.%.%.tail")
end

--- A message handler for xpcall: the error and its traceback, less the frames that only started the code.
---@param problem any
---@return string
function script.traceback(problem)
  local frames = {}
  for frame in debug.traceback("", 2):gmatch("\n(\t[^\n]*)") do
    frames[#frames + 1] = frame
  end
  local last = #frames
  while last > 0 and is_ours(frames[last]) do
    last = last - 1
  end
  local shown = table.concat(frames, "\n", 1, last > 0 and last or #frames)
  return script.message(problem) .. "\nstack traceback:\n" .. shown
end

return script
