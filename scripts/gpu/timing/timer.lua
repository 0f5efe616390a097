--- Takes samples of one function. When to stop, and in what order timers take turns, is gpu.timing's job.
local native = require "gpu.native"
local stats = require "gpu.timing.stats"

---@class gpu.Timer
---@field times number[] seconds a call, one for each sample
---@field out boolean it takes no more samples, and has no result
---@field captured_nothing boolean it is out because its graph is empty
---@field private opts gpu.TimingOptions|gpu.Timed
---@field private body function what one span runs: `run`, or a launch of its graph
---@field private span {flush: boolean, gate: boolean, wall: boolean, repeats: integer}
---@field private calls integer the calls of `run` in one span
---@field private clocks number[] MHz
---@field private synchronises boolean
local Timer = {}
Timer.__index = Timer

local BATCH_SECONDS = 1e-3 -- a batch this long hides the cost of its one launch or sync
local MOST_BATCHED = 200
local CLOCK_STEP = 1e-9 -- seconds; no span counts as shorter, so that ratios stay finite

local function call(hook, ...)
  if hook then
    return hook(...)
  end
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

--- One span, with the hooks around it.
---@private
---@return number seconds
---@return boolean synchronised
---@return number? mhz
function Timer:run_span()
  local opts = self.opts
  self:get_ready(self.calls)
  if opts.rewind and opts.mode ~= "cold" then
    opts.run()
    opts.rewind()
    call(opts.reset)
  end
  local seconds, synchronised, mhz = native.sample(self.body, self.span)
  self.out = call(opts.after_sample, self.calls) == false
  return seconds, synchronised, mhz
end

---@private
---@return number seconds for the whole span
---@return number? mhz
function Timer:time_span()
  -- A host that was descheduled looks like a function that synchronises, but hardly twice running.
  for _ = 1, 2 do
    local seconds, synchronised, mhz = self:run_span()
    if self.out or not (synchronised and self.span.gate) then
      return math.max(seconds, CLOCK_STEP), mhz
    end
  end
  self.span.gate, self.synchronises = false, true
  return self:time_span()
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
  local graph, nodes = native.graph(function()
    for _ = 1, self.calls do
      self.opts.run()
    end
  end, {count = true})
  if nodes == 0 then
    self.out, self.captured_nothing = true, true
    return
  end
  self.body = function()
    graph:launch()
  end
  self:time_span() -- the first launch uploads the graph
end

--- Warms the function up, since first calls load and compile, and works out how to time it.
---@param opts gpu.TimingOptions|gpu.Timed
---@return gpu.Timer
function Timer.new(opts)
  local wall = opts.clock == "wall"
  local self = setmetatable({body = opts.run, opts = opts, times = {}, clocks = {}, calls = 1}, Timer)
  self.span = {flush = opts.mode == "cold", gate = not wall, wall = wall, repeats = 1}
  self.synchronises, self.out, self.captured_nothing = false, false, false
  if not opts.warmed then
    self:warm()
  end
  native.sync()
  self.calls = batch_size(opts, (self:time_span()))
  if opts.mode ~= "graph" then
    self.span.repeats = self.calls
  elseif not self.out then
    self:capture()
  end
  return self
end

--- Takes one sample.
---@param among_rivals boolean so that another function has just filled the cache with its own data
function Timer:sample(among_rivals)
  if among_rivals and self.opts.mode ~= "cold" and not self.opts.rewind then
    self:warm()
  end
  local seconds, mhz = self:time_span()
  self.times[#self.times + 1] = seconds / self.calls
  self.clocks[#self.clocks + 1] = mhz
end

--- How long a function takes.
---@class gpu.Timing: gpu.Summary
---@field tflops? number
---@field gbps? number
---@field clock_mhz? number the SM clock during the samples
---@field synchronised boolean the function waits for the device, so its time includes the host's gaps
---@field repeats integer the calls in one sample
---@field stopped_early? boolean a sweep took few samples, because all were far behind the best point's
---@field warnings string[]
---@field fault? string why the timing cannot be true; it fails a row of a race or a sweep

--- What the samples so far say.
---@return gpu.Timing
function Timer:result()
  local result = stats.summary(self.times) --[[@as gpu.Timing]]
  result.tflops = self.opts.flops and self.opts.flops / result.median / 1e12
  result.gbps = self.opts.bytes and self.opts.bytes / result.median / 1e9
  result.clock_mhz = #self.clocks > 0 and stats.median(self.clocks) or nil
  result.synchronised, result.repeats = self.synchronises, self.calls
  return result
end

return Timer
