--- Sends a few small cases that have passed on a GPU through the emulator, since a missing barrier often
--- changes no result on the card at hand.
local Remote = require "gpu.judge.remote"
local sizes = require "gpu.problem.sizes"
local status = require "gpu.status"
local tables = require "gpu.tables"

local emulation = {}

local MOST_CASES, MOST_VOLUME, LONGEST_SIZE = 4, 40000, 4099
local MOST_INSTRUCTIONS, TIMEOUT = 1 << 24, 10 -- of all cases together; seconds for one call

--- The largest of the small cases, which have the most warps and tiles.
local function chosen(problem, passed)
  local small = {}
  for i = #passed, 1, -1 do
    local volume, longest = 1.0, 0
    for name in pairs(problem.sizes) do
      volume, longest = volume * passed[i][name], math.max(longest, passed[i][name])
    end
    small[#small + 1] = volume <= MOST_VOLUME and longest <= LONGEST_SIZE and passed[i] or nil
  end
  local roomy_first = tables.sort_stably(small, function(a, b)
    return sizes.are_roomy(problem, a) and not sizes.are_roomy(problem, b)
  end)
  return table.move(roomy_first, 1, math.min(#small, MOST_CASES), 1, {})
end

---@class gpu.conformance.Emulation
---@field passed integer cases
---@field failure? gpu.conformance.Failure
---@field obstacle? string why it stopped, through no fault that the emulator found

--- Only what the emulator's checkers find counts against the candidate.
---@param values gpu.judge.Values
---@param passed table[] the `p` of each case, from the smallest up
---@param arch string
---@return gpu.conformance.Emulation
function emulation.run(values, passed, arch)
  local list, outcome, instructions = chosen(values.problem, passed), {passed = 0}, 0
  if #list == 0 then
    return {passed = 0, obstacle = "no case is small enough"}
  end
  local remote <close> = Remote.new(tables.merge(values, {timeout = TIMEOUT}), true, "emu:" .. arch)
  for _, p in ipairs(list) do
    local request = {name = "fn", p = p, harsh = false, once = true}
    local ran, reply = pcall(remote.try, remote, request)
    if not ran then
      reply = reply == "interrupted" and error(reply, 0) or {kind = "error", message = tostring(reply)}
    end
    if reply.kind and status.is_finding(reply.message) then
      outcome.failure = tables.merge(reply,
        {request = request, message = "on the emulator: " .. reply.message})
    elseif reply.kind or reply.skipped then
      local why = tostring(reply.message or reply.skipped)
      outcome.obstacle = why:match("unsupported: ([^\n]*)") or why:match("[^\n]*")
    else
      outcome.passed, instructions = outcome.passed + 1, instructions + reply.instructions
    end
    if outcome.failure or outcome.obstacle or instructions > MOST_INSTRUCTIONS then
      break
    end
  end
  return outcome
end

return emulation
