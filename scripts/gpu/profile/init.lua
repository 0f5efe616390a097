--- gpu.profile: why a kernel takes the time that it does.
local Sources = require "gpu.profile.sources"
local advise = require "gpu.profile.findings"
local counters = require "gpu.profile.counters"
local emulator = require "gpu.profile.emulator"
local host_function = require "gpu.kernel.host_function"
local info = require "gpu.info"
local kernel = require "gpu.profile.kernel"
local native = require "gpu.native"
local options = require "gpu.options"
local page = require "gpu.profile.page"
local peak_tflops = require "gpu.peak_tflops"
local system = require "gpu.system"
local text = require "gpu.profile.text"

--- On a GPU, the emulator runs a host function on copies of its tensors before the real one runs. On
--- `--device emu`, a sweep profiles the six points with the fewest instructions. With counters, kernels run
--- one at a time, and repeated launches of a kernel share its counts by line. Only one process at a time can
--- read a GPU's counters.
---@class gpu.ProfileOptions
---@field source? "counters"|"emulator" by default the counters, or the emulator where they cannot be read

--- What `gpu.profile` found. `tostring` gives the report.
---@class gpu.Profile
---@field source "counters"|"emulator"
---@field kernels gpu.KernelProfile[] one for each launch, in order
---@field machine gpu.Info whose limits and peaks the figures are set against
---@field notes string[] sentences about the whole, such as why the counters were not read
---@field date string UTC, in ISO 8601
local Profile = {__name = "gpu.Profile", __tostring = text}
Profile.__index = Profile

local RULES = {source = {choices = {"counters", "emulator"}}}

local function no_kernel(source)
  local hint = source == "counters" and ' For kernels on CPU tensors, give source = "emulator".'
    or native.device() == "cpu" and " With no GPU, built-in ops run their kernels only under --device emu."
  return "The function launched no kernel." .. (hint or "")
end

--- Writes a page that needs nothing else: the advice, the roofline, and the source with its counts.
---
---     local x = gpu.randn {64, 64}
---     gpu.profile(function() return x:sum() end):save "sum.html"
---@param path string ending in .html
function Profile:save(path)
  options.self("profile:save", self, Profile.__name)
  options.argument("profile:save", "the path", path, {type = "string"})
  if not path:lower():find("%.html$") then
    options.fail("profile:save: the path must end in .html, got '%s'", path)
  end
  local written, problem = system.write_file(path, page(self))
  if not written then
    options.fail("profile:save: %s", problem)
  end
end

--- The records of the first source that works here.
---@return gpu.profile.Record[] records
---@return "counters"|"emulator" source
---@return string[] notes
local function read(fn, opts)
  local records, why_not
  if native.device():find("^cuda") and opts.source ~= "emulator" then
    records, why_not = counters(fn, opts)
  end
  if records then
    return records, "counters", {why_not}
  elseif opts.source == "counters" then
    options.fail("profile: the counters cannot be read: %s", why_not or "there is no real GPU")
  end
  local notes = {why_not and ("The counters cannot be read: %s."):format(why_not)}
  records, notes[#notes + 1] = emulator(fn, opts)
  return assert(records), "emulator", notes
end

--- With CPU tensors, a kernel runs with the limits of the GPU that it was compiled for.
local function machine_of(records)
  local arch = records[1] and records[1].arch
  local machine = info(arch and "emu:" .. arch)
  machine.peak_tflops = peak_tflops(machine)
  return machine
end

--- Says why each kernel that `fn` launches takes the time that it does, and what to change. It reads the
--- GPU's counters, for which it calls `fn` several times from the same start. Where they are forbidden, or
--- with no GPU, the emulator counts a sample of the blocks.
---
---     local x = gpu.randn {256, 256}
---     local profile = gpu.profile(function() return x:t():contiguous() end)
---     print(profile)
---     for _, k in ipairs(profile.kernels) do print(k.name, k.bank_conflicts, k.advice[1]) end
---@param fn function
---@param opts? gpu.ProfileOptions
---@return gpu.Profile
local function profile(fn, opts)
  options.argument("profile", "the first argument", fn, {type = "function"})
  opts = options.check("profile", opts, RULES)
  if host_function.observer then
    options.fail("profile: one profile cannot be taken inside another")
  end
  local sources = Sources.new()
  local _ <close> = setmetatable({}, {__close = function() host_function.observer = nil end})
  function host_function.observer(called)
    sources.called[called] = true
  end
  local records, source, notes = read(fn, opts)
  local self = {source = source, machine = machine_of(records), kernels = {}, notes = notes,
    date = os.date("!%Y-%m-%dT%H:%M:%SZ")}
  for i, record in ipairs(records) do
    self.kernels[i] = kernel.of_record(record, self.machine, sources)
  end
  advise(self.kernels, self.machine)
  self.notes[#self.notes + 1] = #records == 0 and no_kernel(source) or nil
  return setmetatable(self, Profile)
end

return profile
