--- Takes samples of one function. When to stop, and in what order timers take turns, is gpu.timing's job.
local native = require "gpu.native"
local stats = require "gpu.timing.stats"

---@class gpu.Timer
---@field times number[] seconds a call, one for each sample
---@field private fn function
---@field private opts gpu.TimingOptions
---@field private body function what one span runs: `fn`, or a launch of its graph
---@field private span {flush: boolean, gate: boolean, wall: boolean, repeats: integer}
---@field private calls integer the calls of `fn` in one span
---@field private clocks number[] MHz
---@field private synchronises boolean
local Timer = {}
Timer.__index = Timer

local BATCH_SECONDS = 1e-3 -- a batch this long hides the cost of its one launch or sync
local MOST_BATCHED = 200
local CLOCK_STEP = 1e-9 -- seconds; no span counts as shorter, so that ratios stay finite

--- What comes before each call, untimed.
---@private
function Timer:get_ready()
  if self.opts.before_call then
    self.opts.before_call()
  end
  if self.opts.reset then
    self.opts.reset()
  end
end

---@private
---@return number seconds for the whole span
---@return number? mhz
function Timer:time_span()
  -- A host that was descheduled looks like a function that synchronises, but hardly twice running.
  for _ = 1, 2 do
    self:get_ready()
    local seconds, synchronised, mhz = native.sample(self.body, self.span)
    if not (synchronised and self.span.gate) then
      return math.max(seconds, CLOCK_STEP), mhz
    end
  end
  self.span.gate, self.synchronises = false, true
  return self:time_span()
end

--- Calls the function once, untimed, which leaves its data in the cache.
function Timer:warm()
  self:get_ready()
  self.fn()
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

--- Warms `fn` up, since first calls load and compile, and works out how to time it.
---@param fn function
---@param opts gpu.TimingOptions
---@return gpu.Timer
function Timer.new(fn, opts)
  local wall = opts.clock == "wall"
  local self = setmetatable({fn = fn, body = fn, opts = opts, times = {}, clocks = {}}, Timer)
  self.span = {flush = opts.mode == "cold", gate = not wall, wall = wall, repeats = 1}
  self.synchronises = false
  self:warm()
  native.sync()
  local calls = batch_size(opts, (self:time_span()))
  self.calls = calls
  if opts.mode == "graph" then
    local graph = native.graph(function()
      for _ = 1, calls do
        fn()
      end
    end)
    self.body = function()
      graph:launch()
    end
    self:time_span() -- the first launch uploads the graph
  else
    self.span.repeats = calls
  end
  return self
end

--- Takes one sample.
function Timer:sample()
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
