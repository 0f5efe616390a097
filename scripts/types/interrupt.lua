---@meta gpu.interrupt

--- Ctrl-C, which raises the error "interrupted". Code then has a second to tidy up.
local interrupt = {}

--- Whether Ctrl-C has been pressed. Code that catches errors in order to carry on should ask, and stop.
---@return boolean
function interrupt.requested() end

--- Calls `fn` as xpcall does; it is the call that Ctrl-C unwinds to. For the command line and the REPL.
---@param fn function
---@param handler function
---@return "ok"|"error"|"interrupted" outcome
---@return any value what `fn` or else `handler` returned
function interrupt.guard(fn, handler) end

--- Whether a user is at the REPL, so that one Ctrl-C must never end the process.
---@param interactive boolean
function interrupt.set_interactive(interactive) end

return interrupt
