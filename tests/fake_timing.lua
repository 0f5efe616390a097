--- Replaces the clock and the sampler with simulated ones, so that tests of timing policy take no real time.
--- A timed function calls `fake.spend(seconds)` to say how long it took.
local native = require "gpu.native"

local fake = {}

local replacements = {}

function replacements.clock()
  return fake.now
end

function replacements.health()
  return fake.health
end

function replacements.foreign_record()
  return fake.foreign.calls, fake.foreign.late_work, fake.foreign.deafness
end

function replacements.sample(fn, span)
  local start = fake.now
  fake.timing, fake.synchronised = true, false
  for _ = 1, span.repeats do
    fn()
  end
  fake.timing = false
  table.insert(fake.spans, {flush = span.flush, gate = span.gate, wall = span.wall, repeats = span.repeats})
  return fake.now - start, fake.synchronised, 1980
end

function replacements.graph(fn)
  return {launch = function() fn() end}
end

--- Passes each result of the simulated sampler through `change`, for the rest of the test.
function fake.alter_samples(change)
  native.sample = function(fn, span)
    return change(span, replacements.sample(fn, span))
  end
end

--- Moves the simulated clock on.
function fake.spend(seconds)
  fake.now = fake.now + seconds
end

--- A function that takes `seconds`, times a log-normal factor with the given deviation.
function fake.work(seconds, noise)
  return function()
    local normal = math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
    fake.spend(seconds * math.exp((noise or 0) * normal))
  end
end

--- Simulates time in every test of the enclosing group.
function fake.install()
  local originals = {}
  before_each(function()
    math.randomseed(1)
    fake.now, fake.spans, fake.timing, fake.health = 0, {}, false, {throttle = {}, mps = false}
    fake.foreign = {calls = 0, late_work = 0}
    for name, replacement in pairs(replacements) do
      originals[name], native[name] = native[name], replacement
    end
  end)
  after_each(function()
    for name, original in pairs(originals) do
      native[name] = original
    end
  end)
end

--- Whether two numbers agree to the given fraction, or to rounding.
function fake.near(got, want, fraction)
  return math.abs(got - want) <= (fraction or 1e-6) * want
end

return fake
