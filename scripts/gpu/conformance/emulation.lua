--- Sends a few small cases that have passed on a GPU through the emulator, since a missing barrier often
--- changes no result on the card at hand.
local Remote = require "gpu.judge.remote"
local draws = require "gpu.problem.draws"
local sizes = require "gpu.problem.sizes"
local status = require "gpu.status"
local tables = require "gpu.tables"

local emulation = {}

local MOST_CASES, MOST_VOLUME, LONGEST_SIZE = 4, 40000, 4099
local MOST_INSTRUCTIONS, TIMEOUT = 1 << 24, 10 -- of all cases together; seconds for one call

--- The largest of the small cases, which have the most warps and tiles.
---@param run gpu.conformance.Run
---@return gpu.judge.Request[]
local function chosen(problem, run)
  local small = {}
  for i = #run.passed, 1, -1 do
    local p, volume, longest = run.passed[i], 1.0, 0
    for name in pairs(problem.sizes) do
      volume, longest = volume * p[name], math.max(longest, p[name])
    end
    if volume <= MOST_VOLUME and longest <= LONGEST_SIZE then
      local draw = run.verdicts[i].draw or draws.KINDS[1].name
      small[#small + 1] = {name = "fn", p = p, harsh = false, draw = draw}
    end
  end
  local roomy_first = tables.sort_stably(small, function(a, b)
    return sizes.are_roomy(problem, a.p) and not sizes.are_roomy(problem, b.p)
  end)
  return table.move(roomy_first, 1, math.min(#small, MOST_CASES), 1, {})
end

---@class gpu.conformance.Emulation
---@field passed integer cases
---@field failure? gpu.conformance.Failure
---@field obstacle? string why it stopped, through no fault that the emulator found

--- The GPU has judged the results, so only what the emulator's checkers find counts against the candidate.
---@param values gpu.judge.Values
---@param run gpu.conformance.Run
---@param arch string
---@return gpu.conformance.Emulation
function emulation.run(values, run, arch)
  local list, outcome, instructions = chosen(values.problem, run), {passed = 0}, 0
  if #list == 0 then
    return {passed = 0, obstacle = "no case is small enough"}
  end
  local remote <close> = Remote.new(tables.merge(values, {timeout = TIMEOUT}), true, "emu:" .. arch)
  for _, request in ipairs(list) do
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
    elseif reply.instructions == 0 then
      outcome.obstacle = outcome.passed == 0 and "it launches no kernel of its own" or nil
      break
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
