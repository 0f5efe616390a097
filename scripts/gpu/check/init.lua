--- gpu.check, gpu.assert_close and gpu.approx.
local compare = require "gpu.check.compare"
local expectation = require "gpu.check.expectation"
local format = require "gpu.format"
local options = require "gpu.options"
local report = require "gpu.check.report"

local check = {approx = expectation.approx}

--- `t` on the device and in the shape of `got`. Only a scalar changes shape.
local function beside(got, t)
  local moved = t.device == got.device and t or t:to(got.device)
  return #t.shape == 0 and moved:expand(got.shape) or moved
end

local function run(caller, result, answer, extra)
  if extra ~= nil then
    options.fail("%s: takes two arguments; tolerances go in gpu.approx(want, {rtol =, atol =})", caller)
  end
  local got = expectation.as_tensor(caller, "the result", result)
  local want = answer
  if not expectation.is(answer) then
    want = check.approx(expectation.as_tensor(caller, "the answer", answer, got.dtype))
  end
  local _ <close> = want ~= answer and want.value or nil
  local got_shape, want_shape = format.shape(got.shape), format.shape(want.value.shape)
  if #want.value.shape > 0 and got_shape ~= want_shape then
    local mismatch = ("shapes differ: the result is %s and the answer is %s"):format(got_shape, want_shape)
    local total = got:numel()
    return report.new {ok = false, kind = "shape", count = total, total = total, mismatch = mismatch}
  elseif got:numel() == 0 then
    return report.new {ok = true, count = 0, total = 0, error = 0.0}
  end
  local default_bound <close> = not want.bound and expectation.default_bound(want, got.dtype) or nil
  local value, bound = beside(got, want.value), beside(got, want.bound or default_bound)
  return report.new(compare.elements(got, value, bound, want.norm_bound or math.huge))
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
--- zero, or the answer is all NaN, it says so on stderr.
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
  elseif found.warnings[1] and not found.answer_is_zero then
    io.stderr:write(options.caller_position(), "assert_close: warning: ", found.warnings[1], "\n")
  end
  return found
end

return check
