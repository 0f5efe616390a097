---@meta gpu.process

--- Child processes. A child has a process group of its own, so Ctrl-C at the terminal reaches only the
--- parent. It is killed when its handle is closed or collected, and when the parent dies, however it dies.
local process = {}

---@alias gpu.process.Stream "stdin"|"stdout"|"stderr"|"channel"

---@class gpu.process.Options
---@field env? table<string, string|false> changes to our environment; false removes a variable
---@field cwd? string
---@field stdin? "null"|"pipe"|"inherit" "null" unless given
---@field stdout? "inherit"|"pipe"|"null"
---@field stderr? "inherit"|"pipe"|"null"|"stdout"
---@field channel? boolean one more stream, both ways, which nothing that the child prints can disturb

---@class gpu.process.Child
local Child = {}

--- Starts a program, with no shell. A name with no slash is looked for on PATH.
---@param arguments string[] the program, then its arguments
---@param options? gpu.process.Options
---@return gpu.process.Child? child
---@return string? problem
function process.spawn(arguments, options) end

--- Waits until some of the children have output to read or have ended, and returns those. Returns none when
--- the time is up. Read every piped stream of a child that is returned, or the next poll returns at once.
---@param children gpu.process.Child[]
---@param timeout? number seconds; for ever unless given
---@return gpu.process.Child[]
function process.poll(children, timeout) end

--- In a child: its end of the channel, as two ordinary files. Can be taken once.
---@return file* from_parent
---@return file* to_parent flush it after each message
function process.channel() end

--- What has arrived on a stream, without waiting: "" if nothing yet, nil once the stream has ended.
---@param stream gpu.process.Stream
---@return string?
function Child:read(stream) end

--- Writes all of `data`, waiting for the child to take it. Fails if the child has gone.
---@param stream gpu.process.Stream
---@param data string
---@return true? done
---@return string? problem
function Child:write(stream, data) end

--- Closes our end of a stream.
---@param stream gpu.process.Stream
function Child:close(stream) end

--- Waits for the child to end, and returns nothing if it has not. Its output can still be read afterwards.
---@param timeout? number seconds; for ever unless given
---@return integer? code the exit code, or 128 plus the number of the signal that ended it
---@return string? signal such as "Segmentation fault"
function Child:wait(timeout) end

--- Signals the child's process group, unless the child has ended.
---@param signal? "KILL"|"TERM"|"INT" "KILL" unless given
function Child:kill(signal) end

--- The child's process id.
---@return integer
function Child:pid() end

return process
