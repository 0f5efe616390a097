--- gpu.check, gpu.assert_close and gpu.approx.
local compare = require "gpu.check.compare"
local expectation = require "gpu.check.expectation"
local options = require "gpu.options"
local report = require "gpu.check.report"

local check = {approx = expectation.approx}

local function read(caller, result, answer, extra)
  if extra ~= nil then
    options.fail("%s: takes two arguments; tolerances go in gpu.approx(want, {rtol =, atol =})", caller)
  end
  local got = expectation.as_tensor(caller, "the result", result)
  local want = answer
  if not expectation.is(answer) then -- it lasts only for this check, so it needs no copy
    local value = expectation.as_tensor(caller, "the answer", answer, got.dtype)
    want = expectation.new {value = value, dtype = value.dtype}
  end
  return got, want
end

local function run(caller, result, answer, extra)
  local got, want = read(caller, result, answer, extra)
  return report.new(compare.explain(got, want), want.blind)
end

--- Whether `gpu.check` would pass, which spares the work of explaining a failure.
---@param got any
---@param want any
---@return boolean
function check.passes(got, want)
  return compare.passes(read("check", got, want))
end

--- Compares a result with the expected answer, on the result's device.
--- A NaN or an Inf passes only where the answer has the same. `tostring(report)` explains the outcome.
---
---     local ok, report = gpu.check(gpu.tensor {1, 2, 4}, {1, 2, 3})
---     print(ok, report)
---@param got gpu.Tensor|any[]|number
---@param want gpu.Expectation|gpu.Tensor|any[]|number plain values get tolerances by dtype
---@return boolean ok
---@return gpu.CheckReport report
function check.check(got, want, ...)
  local found = run("check", got, want, ...)
  return found.ok, found
end

--- As `gpu.check`, but raises the report on failure. If zeros would have passed for an answer that is not
--- zero, or the answer is all NaN, or the bound is too loose to tell, it says so on stderr.
---
---     local x = gpu.rand {100}
---     gpu.assert_close(x:sqrt() ^ 2, x)
---@param got gpu.Tensor|any[]|number
---@param want gpu.Expectation|gpu.Tensor|any[]|number
---@return gpu.CheckReport report
function check.assert_close(got, want, ...)
  local found = run("assert_close", got, want, ...)
  if not found.ok then
    options.fail("assert_close: %s", tostring(found))
  end
  for i = found.answer_is_zero and 2 or 1, #found.warnings do -- the first is then that zeros would pass
    io.stderr:write(options.caller_position(), "assert_close: warning: ", found.warnings[i], "\n")
  end
  return found
end

return check
