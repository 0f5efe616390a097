--- Explain a function, a type or a topic.
local answer = require "gpu.help.answer"
local args = require "gpu.args"
local exit = require "gpu.cli.exit"

local ABOUT = "Explains a function, a type or a page of the manual: gpulua help gemm. Alone, it lists them."

local HELP = {
  reference = "print the whole reference, as Markdown",
  stubs = "print definitions for lua-language-server",
}

return function(arguments)
  local given = args({reference = false, stubs = false},
    {arguments = arguments, program = "gpulua help", positional = "NAME", about = ABOUT, help = HELP})
  if #given + (given.reference and 1 or 0) + (given.stubs and 1 or 0) > 1 then
    return exit.complain("help", "expected one of NAME, --reference and --stubs", exit.USAGE)
  elseif given.reference or given.stubs then
    io.write(require(given.stubs and "gpu.help.stubs" or "gpu.help.reference")())
    return 0
  end
  local text, found = answer(given[1])
  print(text)
  return found and 0 or exit.FAILED
end
