--- The REPL: reads statements until the input ends.
local complete = require "gpu.repl.complete"
local editline = require "gpu.editline"
local history = require "gpu.repl.history"
local inspect = require "gpu.inspect"
local interrupt = require "gpu.interrupt"
local script = require "gpu.cli.script"
local system = require "gpu.system"

local PROMPT, CONTINUATION = "> ", ">> "
local CHUNK_NAME = "=stdin"

--- Gives a line, false on Ctrl-C, or nil at the end of input.
---@alias gpu.repl.Reader fun(prompt: string): string|false|nil

---@return gpu.repl.Reader
local function terminal_reader()
  local editor = editline.new(function(typed)
    return complete(typed, _G, system.terminal_width(io.stdout))
  end, history.SIZE)
  local last
  for _, line in ipairs(history.load()) do
    editor:remember(line)
    last = line
  end
  return function(prompt)
    local line = editor:read(prompt)
    if line and line:find("%S") and line ~= last then
      editor:remember(line)
      history.append(line)
      last = line
    end
    return line
  end
end

---@type gpu.repl.Reader
local function read_plainly(prompt)
  io.stdout:write(prompt):flush()
  return io.stdin:read("l")
end

local function is_unfinished(problem)
  return problem:sub(-#"<eof>") == "<eof>"
end

--- Compiles input as an expression, or else as statements. On failure, also says if more input could mend it.
local function compile(text)
  local expression, as_expression = load("return " .. text, CHUNK_NAME)
  if expression then
    return expression
  end
  local statements, as_statements = load(text, CHUNK_NAME)
  if statements then
    return statements
  end
  return nil, as_statements, is_unfinished(as_statements) or is_unfinished(as_expression)
end

local function complain(message)
  io.stdout:flush()
  io.stderr:write(message, "\n")
end

--- Reads lines until they compile. Gives the chunk, false if there is nothing to run, or nil at the end.
---@param read gpu.repl.Reader
local function read_chunk(read)
  local lines = {}
  while true do
    local line = read(#lines == 0 and PROMPT or CONTINUATION)
    if not line then
      io.stdout:write("\n")
      return line
    end
    lines[#lines + 1] = line
    local chunk, problem, unfinished = compile(table.concat(lines, "\n"))
    if chunk then
      if #lines == 1 and line:match("^%s*local%s[^;]*$") and not line:match("%f[%w]end%s*$") then
        complain("note: a local lasts for one input only; leave out 'local' to keep it")
      end
      return chunk
    elseif not unfinished then
      complain(problem)
      return false
    end
  end
end

local function show(...)
  local values = table.pack(...)
  if values.n == 0 then
    return
  end
  rawset(_G, "_", values[1])
  local width = system.terminal_width(io.stdout)
  for i = 1, values.n do
    values[i] = type(values[i]) == "string" and values[i] or inspect(values[i], width)
  end
  io.stdout:write(table.concat(values, "\t", 1, values.n), "\n")
end

--- A traceback is noise when the error is in the very line just typed.
local function describe_error(problem)
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "S")
    if not frame or frame.what == "main" and frame.source == CHUNK_NAME then
      break
    elseif frame.what ~= "C" and not frame.source:match("^@gpu/") then
      return script.traceback(problem)
    end
  end
  return script.message(problem)
end

return function()
  local at_terminal = system.is_terminal(io.stdin) and system.is_terminal(io.stdout)
  local read = at_terminal and terminal_reader() or read_plainly
  interrupt.set_interactive(at_terminal)
  repeat
    local chunk = read_chunk(read)
    if chunk then
      local outcome, problem = interrupt.guard(function()
        show(script.call(chunk))
      end, describe_error)
      if outcome ~= "ok" then
        complain(outcome == "error" and problem or "interrupted")
      end
    end
  until chunk == nil
  interrupt.set_interactive(false)
end
