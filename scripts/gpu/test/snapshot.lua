--- gpu.snapshot: compares a tensor with the one that an earlier run stored beside the test file.
local check = require "gpu.check"
local format = require "gpu.format"
local native = require "gpu.native"
local options = require "gpu.options"
local system = require "gpu.system"

local snapshot = {}

local RULES = {rtol = {type = "number", min = 0}, atol = {type = "number", min = 0}}
local FORMAT, VERSION = "gpulua-snapshot", "1"

local folder = nil ---@type string? that of the running test file
local updating = false
local settled = {} ---@type table<string, boolean> the paths that this run has matched or written

--- Says which test file is running, and whether its snapshots are to be replaced.
---@param test_path string
---@param update boolean
function snapshot.begin(test_path, update)
  local stem = test_path:match("[^/]*$"):gsub("%.lua$", "")
  folder, updating = ("%s/snapshots/%s"):format(system.parent(test_path), stem), update
end

--- Any name becomes one file of its own: the characters that a file system or a shell minds are spelt %XX.
local function path_of(name)
  local spelt = format.utf8(name):gsub("[^%w_=,.+\128-\255-]", function(character)
    return ("%%%02X"):format(character:byte())
  end)
  return ("%s/%s.safetensors"):format(folder, spelt)
end

--- The tensor in a snapshot's file, or nil and why there is none.
local function read(path)
  if not system.kind(path) then
    return nil, "there is no " .. path
  end
  local loaded, tensors, metadata = pcall(native.load, path, {device = "cpu"})
  if not loaded then
    return nil, tostring(tensors)
  elseif not (metadata and metadata.format == FORMAT and metadata.version == VERSION and tensors.value) then
    return nil, ("%s is not a snapshot of version %s"):format(path, VERSION)
  end
  return tensors.value
end

--- How the tensor differs from the stored one, if it does.
local function difference(t, path, tolerance)
  local stored <close>, problem = read(path)
  if not stored then
    return problem
  elseif stored.dtype ~= t.dtype or format.shape(stored.shape) ~= format.shape(t.shape) then
    return ("the tensor is %s %s and the snapshot is %s %s"):format(
      t.dtype, format.shape(t.shape), stored.dtype, format.shape(stored.shape))
  end
  local ok, report = check.check(t, check.approx(stored, tolerance))
  return not ok and tostring(report) or nil
end

local function write(t, path)
  local made, problem = system.make_directory(system.parent(path))
  if not made then
    options.fail("snapshot: %s", problem)
  end
  native.save(path, {value = t}, {metadata = {format = FORMAT, version = VERSION}})
  print("wrote " .. path)
end

--- In a test, fails unless the tensor has the dtype, the shape and, within the tolerance, the values of the
--- snapshot with this name. `gpulua test --update` writes the snapshots that are missing or differ.
---
---     it("draws what it drew", function()
---       gpu.seed(1)
---       gpu.snapshot("normals", gpu.randn {16})
---     end)
---@param name string a name that is used again must give the same values, also while updating
---@param t gpu.Tensor
---@param opts? {rtol?: number, atol?: number} as for `gpu.approx`; `{rtol = 0}` allows no difference
function snapshot.assert(name, t, opts)
  options.argument("snapshot", "the name", name, {type = "string"})
  options.argument("snapshot", "the second argument", t, {type = "tensor"})
  local tolerance = options.check("snapshot", opts, RULES)
  if not folder then
    options.fail("snapshot: works only in a file that `gpulua test` runs")
  end
  local path = path_of(name)
  local problem = difference(t, path, tolerance)
  if problem and settled[path] then
    options.fail("snapshot '%s', which this run has already matched: %s", name, problem)
  elseif problem and not updating then
    local advice = "If the tensor is right, store it with `gpulua test --update`."
    options.fail("snapshot '%s': %s\n%s", name, problem, advice)
  elseif problem then
    write(t, path)
  end
  settled[path] = true
end

return snapshot
