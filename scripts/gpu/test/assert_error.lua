local options = require "gpu.options"

--- Fails unless `fn` raises an error whose message contains `text`. Returns the error.
---
---     gpu.assert_error(function() gpu.gemm(gpu.eye(2), gpu.eye(3)) end, "inner sizes differ")
---@param fn function
---@param text? string plain text, not a pattern; without it any error will do
---@return any problem
return function(fn, text)
  options.argument("assert_error", "the first argument", fn, {type = "function"})
  options.argument("assert_error", "the text", text, {type = "string|nil"})
  local returned, problem = pcall(fn)
  local wanted = text and ("an error that contains '%s'"):format(text) or "an error"
  if returned then
    options.fail("assert_error: expected %s, but none was raised", wanted)
  elseif text and not tostring(problem):find(text, 1, true) then
    options.fail("assert_error: expected %s, got: %s", wanted, tostring(problem))
  end
  return problem
end
