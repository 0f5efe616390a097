--- Takes samples of one function. When to stop, and in what order timers take turns, is gpu.timing's job.
local faults = require "gpu.timing.faults"
local native = require "gpu.native"
local stats = require "gpu.timing.stats"
local system = require "gpu.system"
local tick = require "gpu.timing.tick"

---@class gpu.Timer
---@field times gpu.Samples
---@field batch integer the calls that it would like in one span
---@field out boolean it takes no more samples, and has no result
---@field fault? string why it is out, unless `after_sample` put it out
---@field private opts gpu.TimingOptions|gpu.Timed
---@field private body function what one span runs: `run`, or a launch of its graph
---@field private span {flush: boolean, gate: boolean, wall: boolean, repeats: integer}
---@field private calls integer the calls of `run` in one span
---@field private graph? gpu.Graph one that is renewed for each sample
---@field private first gpu.Span of one call
---@field private spans number[] seconds, of every span
---@field private host_times number[] seconds a call
---@field private clocks number[] MHz
---@field private synchronises boolean
---@field private gate_timed_out? boolean
---@field private deafness? string why late work of its foreign code could not be noticed
local Timer = {}
Timer.__index = Timer

local BATCH_SECONDS = 1e-3 -- a batch this long hides the cost of its one launch or sync
local MOST_BATCHED = 200
-- Checking a sample pushes the function's code out of the GPU's instruction caches, which costs the next call
-- up to a microsecond. A call shorter than this is therefore repeated, untimed, before the flush.
local SHORT_CALL = 3e-4
local CLOCK_STEP = 1e-9 -- seconds; no span counts as shorter, so that ratios stay finite

-- Each instance of a graph runs a little faster or slower than the next, for as long as it lives. So a graph
-- of short calls is built again for each sample, which turns that bias into noise that the interval covers.
local RENEW_BELOW = 1e-4 -- seconds a call
local GRAPH_RESOLUTION = 5e-9 -- seconds a call, for the bias that all the instances of one recording share

local function call(hook, ...)
  if hook then
    return hook(...)
  end
end

local STRAGGLER_SECONDS = 5e-3
local calls_waited_for = 0

--- Gives the threads that foreign code has left behind time to launch, so that no rival is blamed for them.
---@return integer calls of foreign code so far
---@return integer late_work
---@return string? deafness
local function await_stragglers()
  local calls = native.foreign_record()
  if calls ~= calls_waited_for then
    system.sleep(STRAGGLER_SECONDS)
    calls_waited_for = calls
  end
  return native.foreign_record()
end

--- What comes before a span or a warm-up call, untimed.
---@private
---@param calls integer
function Timer:get_ready(calls)
  call(self.opts.before_sample, calls)
  call(self.opts.before_call)
  call(self.opts.reset)
end

--- Calls the function once, untimed, which leaves its data in the cache.
---@private
function Timer:warm()
  self:get_ready(1)
  self.opts.run()
end

--- What `native.sample` says of a span.
---@class gpu.Span
---@field seconds number
---@field synchronised boolean
---@field timed_out? boolean
---@field mhz? number
---@field host_seconds? number

--- Puts the timer out if it has called foreign code, and a thread has queued work since that returned.
---@private
---@param calls_before integer
---@param late_before integer
---@param record fun(): integer, integer, string? gives the counts as they are now
function Timer:note_foreign_code(calls_before, late_before, record)
  local calls, late, deafness = record()
  if calls > calls_before then
    self.deafness = deafness
    if late > late_before and not self.out then
      self.out, self.fault = true, faults.LATE_WORK
    end
  end
end

--- One span, with the hooks around it.
---@private
---@return gpu.Span
function Timer:run_span()
  local opts = self.opts
  if opts.mode == "cold" and (self.spans[#self.spans] or math.huge) < SHORT_CALL then
    call(self.opts.call_again)
  end
  self:get_ready(self.calls)
  if opts.rewind and opts.mode ~= "cold" then
    opts.run()
    opts.rewind()
    call(opts.reset)
  end
  local calls_before, late_before = native.foreign_record()
  local seconds, synchronised, mhz, host_seconds, timed_out = native.sample(self.body, self.span)
  self.out = call(opts.after_sample, self.calls) == false
  self:note_foreign_code(calls_before, late_before, native.foreign_record)
  self.spans[#self.spans + 1] = seconds
  seconds = math.max(seconds, CLOCK_STEP)
  return {seconds = seconds, synchronised = synchronised, timed_out = timed_out, mhz = mhz,
    host_seconds = host_seconds}
end

--- A span behind a gate that held, or else without the gate from now on.
---@private
---@return gpu.Span
function Timer:time_span()
  local span
  for _ = 1, 2 do -- a host that was descheduled lets the gate time out, but hardly twice running
    span = self:run_span()
    if self.out or not (self.span.gate and (span.synchronised or span.timed_out)) then
      return span
    end
  end
  self.span.gate, self.synchronises, self.gate_timed_out = false, span.synchronised, span.timed_out or nil
  return self:run_span()
end

--- The calls to put in one span. Device events time a single call well; the host's clock and a graph are for
--- the cost of a call among many. A flush or a reset has to come before every call.
local function batch_size(opts, seconds)
  if opts.repeats then
    return opts.repeats
  elseif opts.mode == "cold" or opts.reset or (opts.mode == "hot" and opts.clock == "device") then
    return 1
  end
  return math.max(1, math.min(math.floor(BATCH_SECONDS / seconds), MOST_BATCHED))
end

--- Records the calls of one span as a graph, which spans launch from now on.
---@private
function Timer:capture()
  self:get_ready(self.calls)
  local start = native.clock()
  local graph, nodes = native.graph(function()
    for _ = 1, self.calls do
      self.opts.run()
    end
  end, {count = true})
  if nodes == 0 then
    self.out, self.fault = true, faults.NOTHING_CAPTURED
    return
  end
  -- No sample will call the function on the host. Either of these two may have been interrupted.
  local first = self.first.host_seconds
  self.host_times[1] = first and math.min(first, (native.clock() - start) / self.calls)
  self.graph = nodes and self.first.seconds < RENEW_BELOW and graph or nil
  self.span.gate, self.gate_timed_out = not self.span.wall, nil -- one launch fits behind the gate
  self.body = function()
    graph:launch()
  end
  self:time_span() -- the first launch uploads the graph
end

--- Warms the function up, since first calls load and compile, and times one call to choose its `batch`.
---@param opts gpu.TimingOptions|gpu.Timed
---@return gpu.Timer
function Timer.new(opts)
  local wall = opts.clock == "wall"
  local self = setmetatable({body = opts.run, opts = opts, calls = 1}, Timer)
  self.times, self.spans, self.host_times, self.clocks = {}, {}, {}, {}
  self.span = {flush = opts.mode == "cold", gate = not wall, wall = wall, repeats = 1}
  self.synchronises, self.out = false, false
  local calls_before, late_before = await_stragglers()
  if not opts.warmed then
    self:warm()
  end
  native.sync()
  self.first = self:time_span()
  self:note_foreign_code(calls_before, late_before, await_stragglers)
  self.batch = batch_size(opts, self.first.seconds)
  return self
end

--- Gets ready for samples of so many calls each.
---@param calls integer
function Timer:begin(calls)
  self.calls = calls
  if self.opts.mode == "graph" then
    self:capture()
  else
    self.span.repeats = calls
  end
end

--- Takes one sample.
---@param among_rivals boolean so that another function has just filled the cache with its own data
function Timer:sample(among_rivals)
  if self.graph then
    native.renew_graph(self.graph)
    self:get_ready(self.calls)
    self.body() -- uploads it, and warms the cache
  elseif among_rivals and self.opts.mode ~= "cold" and not self.opts.rewind then
    self:warm()
  end
  -- A function that came warmed needs no span to be thrown away, unless it must share its rounds.
  local first_counts = self.opts.warmed and self.opts.mode == "cold" and self.calls == 1 and not among_rivals
  local span = first_counts and #self.times == 0 and self.first or self:time_span()
  self.times[#self.times + 1] = span.seconds / self.calls
  self.clocks[#self.clocks + 1] = span.mhz
  if span.host_seconds and self.opts.mode ~= "graph" then
    self.host_times[#self.host_times + 1] = span.host_seconds / self.calls
  end
end

--- The kernels of one more call, which is not timed, since tracing slows it.
---@return gpu.TracedKernel[]
function Timer:trace()
  self:get_ready(1)
  if self.opts.mode == "cold" then
    native.flush_l2()
  end
  local kernels = {}
  for i, kernel in ipairs(native.trace_kernels(self.opts.run)) do
    local name = (native.demangle(kernel.symbol) or kernel.symbol):gsub("^void ", ""):gsub("%b()$", "")
    kernels[i] = {name = name, time = kernel.time}
  end
  self.out = call(self.opts.after_sample, 1) == false
  return kernels
end

--- A kernel that ran.
---@class gpu.TracedKernel
---@field name string
---@field time number seconds

--- How long a function takes.
---@class gpu.Timing: gpu.Summary
---@field tflops? number
---@field gbps? number
---@field clock_mhz? number the SM clock during the samples
---@field synchronised boolean the function waits for the device, so its time includes the host's gaps
---@field host_time? number seconds that the host takes to queue a call on a GPU
---@field gate_timed_out? boolean it could not all be queued in advance, so its time includes the host's gaps
---@field tick? number seconds, if the clock was found to tick coarsely; the intervals allow for it
---@field repeats integer the calls in one sample
---@field kernels? gpu.TracedKernel[] those of one call in order, if the option `kernels` asked for them
---@field stopped_early? boolean a sweep took few samples, because all were far behind the best point's
---@field warnings string[]
---@field fault? string why the timing cannot be true; it fails a row of a race or a sweep

--- What the samples say. It gives `times` their resolution, which more samples would not improve, and which
--- the stopping rule must therefore not see.
---@return gpu.Timing
---@return string? deafness why a thread that foreign code left behind could not have been noticed
function Timer:result()
  local step = not self.span.wall and tick.of(self.spans) or nil
  local resolution = (step or 0) / self.calls + (self.graph and GRAPH_RESOLUTION or 0)
  self.times.resolution = resolution > 0 and resolution or nil
  local result = stats.summary(self.times) --[[@as gpu.Timing]]
  result.tick, result.gate_timed_out = step, self.gate_timed_out
  result.host_time = #self.host_times > 0 and not self.synchronises and stats.median(self.host_times) or nil
  result.tflops = self.opts.flops and self.opts.flops / result.median / 1e12
  result.gbps = self.opts.bytes and self.opts.bytes / result.median / 1e9
  result.clock_mhz = #self.clocks > 0 and stats.median(self.clocks) or nil
  result.synchronised, result.repeats = self.synchronises, self.calls
  return result, self.deafness
end

return Timer
