--- The tensors on which candidates are run, one after another. Their addresses stay the same, and the cases
--- that are loaded into them are private copies, so that no candidate inherits what another did.
local diagnose = require "gpu.check.diagnose"
local expectation = require "gpu.check.expectation"
local native = require "gpu.native"
local tables = require "gpu.tables"
local tensors = require "gpu.check.tensors"

--- One tensor of a stage.
---@class gpu.Slot
---@field name string
---@field tensor gpu.Tensor
---@field whole gpu.Tensor the same as the data has it, which may be broadcast
---@field role "input"|"output"|"scratch" scratch is not restored between a candidate's calls
---@field serial integer of its storage
---@field movable boolean whether it got margins, and so can be laid against guard pages
---@field blank? boolean in a race: it came from `gpu.empty`, and had not been written
---@field returned? gpu.Tensor in a race: the view of it that a closure gave as its result

--- A problem at one size with one draw of data.
---@class gpu.Case
---@field contents table<gpu.Slot, gpu.Tensor|"poison"> what each slot starts with
---@field values table the numbers and strings in the data that are drawn anew with the tensors
---@field answers? table by output: anything that `gpu.check` takes, or a predicate; nil if they are unknown
---@field draw? gpu.DrawKind
---@field text? string how messages speak of its data
---@field lenient? boolean its data may be badly conditioned, so a small miss is only a warning
---@field moved? table<integer, true> if the judge made it from a script's own data: the storages that changed
---@field earned? boolean it is only for a candidate that was right on the second case

---@class gpu.Stage
---@field data table what candidates get as `d`
---@field slots gpu.Slot[]
---@field first gpu.Case the one that is timed
---@field second? gpu.Case new contents
---@field others gpu.Case[] further draws
---@field deferred (fun(): gpu.Case?)[] make the draws that there was no memory to keep
---@field answer? fun(case: gpu.Case): table the answers for what the tensors hold now
---@field stated? boolean whether a problem says what the data may be
---@field declared? boolean whether it is of a gpu.problem, whose outputs must be written where they are
---@field independent? boolean whether the answer stayed the same when the inputs changed
---@field unchecked string[] what cannot be checked here
---@field prepared_for? gpu.Calls whose `prepare` was called last
---@field loaded? gpu.Case whose inputs were loaded last
---@field spoilt? boolean a stray write may have reached the private copies
local Stage = {}
Stage.__index = Stage

--- Calls `visit(name, tensor)` once for each tensor in `value`, however deep in tables, in a fixed order.
---@param value any
---@param name string?
---@param visit fun(name: string, tensor: gpu.Tensor)
---@param seen? table
function Stage.each_tensor(value, name, visit, seen)
  seen = seen or {}
  if native.is_tensor(value) and not seen[value] then
    seen[value] = true
    visit(name or "", value)
  elseif type(value) == "table" and not seen[value] then
    seen[value] = true
    for _, key in ipairs(tables.sorted_keys(value)) do
      Stage.each_tensor(value[key], name and name .. "." .. tostring(key) or tostring(key), visit, seen)
    end
  end
end

--- A view that can be written: one index of each dimension along which `t` is broadcast.
---@param t gpu.Tensor
---@return gpu.Tensor
function Stage.writable(t)
  for dim, stride in ipairs(t.strides) do
    t = stride == 0 and t.shape[dim] > 1 and t:narrow(dim, 1, 1) or t
  end
  return t
end

--- A private copy of what a tensor holds.
---@param t gpu.Tensor
---@return gpu.Tensor|"poison"
function Stage.snapshot(t)
  return tensors.count_poisoned(t) == t:numel() and "poison" or t:clone()
end

--- Gives a tensor what a snapshot holds.
---@param t gpu.Tensor
---@param snapshot gpu.Tensor|"poison"
function Stage.put(t, snapshot)
  if snapshot == "poison" then
    native.poison(t)
  else
    t:copy(snapshot --[[@as gpu.Tensor]])
  end
end

--- The number of elements in which a tensor differs from a snapshot.
---@param t gpu.Tensor
---@param snapshot gpu.Tensor|"poison"
---@return integer
function Stage.changes(t, snapshot)
  if snapshot == "poison" then
    return t:numel() - tensors.count_poisoned(t)
  end
  return tensors.count_changes(t, snapshot --[[@as gpu.Tensor]])
end

--- Makes `gpu.empty` poison its tensors, until the returned value is closed. A candidate that makes its own
--- output could otherwise be handed the memory in which a rival left the answer.
---@return table
function Stage.poisoning()
  local before = native.poison_empty(true)
  return setmetatable({}, {
    __close = function()
      native.poison_empty(before)
    end,
  })
end

--- A stage of the tensors in `data`, each an input until it is given another role.
---@param data table
---@return gpu.Stage
function Stage.new(data)
  local fields = {data = tables.merge(data), slots = {}, others = {}, deferred = {}, unchecked = {}}
  local self = setmetatable(fields, Stage)
  Stage.each_tensor(data, nil, function(name, tensor)
    self:add(name, tensor)
  end)
  return self
end

--- Adds an input, and surrounds it with poison if it can be moved.
---@param name string
---@param tensor gpu.Tensor
---@return gpu.Slot
function Stage:add(name, tensor)
  local slot = {name = name, tensor = Stage.writable(tensor), whole = tensor, role = "input"}
  slot.serial = native.storage(tensor).serial
  slot.movable = tensor.device == native.device() and self:has_room(2 * tensors.bytes(slot.tensor))
    and native.surround(tensor, "margins")
  table.insert(self.slots, slot)
  return slot
end

--- Gives a role to the tensors under a key of the data.
---@param key any
---@param role "output"|"scratch"
function Stage:assign(key, role)
  Stage.each_tensor(self.data[key], nil, function(_, tensor)
    for _, slot in ipairs(self.slots) do
      slot.role = rawequal(slot.whole, tensor) and role or slot.role
    end
  end)
end

--- Whether the device has this much memory to spare.
---@param bytes number
---@return boolean
function Stage.has_room(_, bytes)
  local SMALL = 1 << 24 -- not worth asking the driver about
  if bytes < SMALL or native.memory().free > bytes then
    return true
  end
  collectgarbage()
  return native.memory().free > bytes
end

--- About how much memory one more case would keep: a copy of each tensor, and f64 answers with bounds.
---@return number
function Stage:case_bytes()
  local bytes = 0
  for _, slot in ipairs(self.slots) do
    bytes = bytes + tensors.bytes(slot.tensor) + (slot.role == "output" and 16 * slot.tensor:numel() or 0)
  end
  return bytes
end

--- Makes a case of what the tensors hold now.
---@param fields table
---@return gpu.Case case with answers, if the stage can work them out
function Stage:record(fields)
  local case = tables.merge({contents = {}, values = {}}, fields)
  for _, slot in ipairs(self.slots) do
    case.contents[slot] = slot.role == "scratch" and self.first and self.first.contents[slot]
      or Stage.snapshot(slot.tensor)
  end
  case.answers = self.answer and Stage.own(self.answer(case))
  return case
end

--- Answers that no candidate can change: a plain tensor may be part of the data.
---@param answers table
---@return table
function Stage.own(answers)
  local owned = {}
  for name, want in pairs(answers) do
    owned[name] = native.is_tensor(want) and expectation.approx(want) or want
  end
  return owned
end

--- Gives the tensors of one role a case's contents.
---@param case gpu.Case
---@param role "input"|"output"|"scratch"
function Stage:load(case, role)
  self.loaded = role == "input" and case or self.loaded
  for _, slot in ipairs(self.slots) do
    if slot.role == role and not slot.tensor:is_freed() then
      Stage.put(slot.tensor, case.contents[slot])
    end
  end
end

--- Gives every tensor a case's contents. Outputs come last, since they may be views of the others.
---@param case gpu.Case
function Stage:restore(case)
  self.prepared_for = nil
  for _, role in ipairs {"scratch", "input", "output"} do
    self:load(case, role)
  end
end

--- Lays tensors against guard pages, or brings them back between margins.
---@param side "margins"|"end"|"start"
---@param only? string the one tensor that gets the guard pages
function Stage:place(side, only)
  local sides = {}
  for _, slot in ipairs(self.slots) do
    sides[slot.serial] = (not only or slot.name == only) and side or sides[slot.serial] or "margins"
  end
  for _, slot in ipairs(self.slots) do
    if slot.movable then
      -- A problem's candidates meet many sets of tensors, so they can keep no address from call to call.
      native.surround(slot.tensor, sides[slot.serial], self.stated)
    end
  end
end

--- Whether a candidate has kept a tensor, in a graph or in Python, so that `place` can no longer move it.
---@return boolean
function Stage:is_held()
  for _, slot in ipairs(self.slots) do
    if slot.movable and native.storage(slot.tensor).held then
      return true
    end
  end
  return false
end

--- The names of the tensors that can be laid against guard pages.
---@return string[]
function Stage:movable_names()
  local names = {}
  for _, slot in ipairs(self.slots) do
    names[#names + 1] = slot.movable and slot.name or nil
  end
  return names
end

--- The name of the tensor in which the emulator has just found a fault, if it is one of the stage's.
---@return string?
function Stage:culprit()
  local _, serial = native.emulated_work()
  for _, slot in ipairs(self.slots) do
    if slot.serial == serial then
      return slot.name
    end
  end
end

--- The verdict on a write outside a tensor, if there has been one. The poison is then renewed.
---@return gpu.Verdict?
function Stage:stray_write()
  local found
  for _, slot in ipairs(self.slots) do
    local damage = not slot.tensor:is_freed() and native.damage(slot.tensor)
    if damage then
      native.mend(slot.tensor)
      found = found or {kind = "stray write", operand = slot.name, message = slot.name .. ": " .. damage}
    end
  end
  self.spoilt = self.spoilt or found ~= nil
  return found
end

--- Where a slot differs from what a case gave it, in words; nil if it does not.
---@param slot gpu.Slot
---@param case gpu.Case
---@return string?
function Stage.difference(_, slot, case)
  local start = case.contents[slot]
  if Stage.changes(slot.tensor, start) == 0 then
    return nil
  end
  local mask <close> = start == "poison" and tensors.poisoned(slot.tensor):eq(false)
    or tensors.changes(slot.tensor, start --[[@as gpu.Tensor]])
  return diagnose.where(mask)
end

--- Whether more candidates can be judged here: none has freed a tensor, or written outside one.
---@return boolean
function Stage:is_sound()
  for _, slot in ipairs(self.slots) do
    if slot.tensor:is_freed() then
      return false
    end
  end
  return not self.spoilt
end

return Stage
