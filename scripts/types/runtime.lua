---@meta

--- A queue of work that may overlap with other streams'. Work outside any stream waits for all of them.
---@class gpu.Stream
local Stream = {}

--- Calls `fn(...)`, with the ops inside it going to this stream, and returns what it does.
---@param fn function
---@param ... any
---@return any ...
function Stream:run(fn, ...) end

--- Holds back this stream's later work until the event has happened.
---
---     local first, second, filled = gpu.stream(), gpu.stream(), gpu.event()
---     local x = gpu.empty {4}
---     first:run(function() x:fill(1) end)
---     second:wait(filled:record(first)):run(function() x:copy(2 * x) end)
---     second:sync()
---     second:free()
---@param event gpu.Event
---@return gpu.Stream self
function Stream:wait(event) end

--- Waits for this stream's work.
function Stream:sync() end

--- The `cudaStream_t`, as an integer, for foreign code. It is good for as long as the stream is, and 0 on the
--- CPU. A host function takes the stream itself.
---
---     print(gpu.stream():handle())
---@return integer
function Stream:handle() end

--- Waits for this stream's work, and ends the stream.
function Stream:free() end

--- A point in a stream's work.
---@class gpu.Event
local Event = {}

--- Marks the point that the current stream, or the one given, has been queued up to.
---@param stream? gpu.Stream
---@return gpu.Event self
function Event:record(stream) end

--- Waits until the event has happened.
function Event:sync() end

--- The seconds from this event to a later one. Waits for both.
---
---     local start, stop = gpu.event(), gpu.event()
---     start:record()
---     gpu.randn {1024}
---     stop:record():sync()
---     print(start:elapsed(stop))
---     start:free()
---@param later gpu.Event
---@return number
function Event:elapsed(later) end

--- Ends the event.
function Event:free() end

--- Recorded work. It keeps the memory of every tensor that it uses.
---
---     local x = gpu.zeros {4}
---     local step = gpu.graph(function() x:copy(x + 1) end)
---     step:launch()
---     step:free()
---@class gpu.Graph
local Graph = {}

--- Queues all of the work on the current stream.
function Graph:launch() end

--- Ends the graph, and lets go of its tensors.
function Graph:free() end
