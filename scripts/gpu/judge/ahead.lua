--- The service of workers that compile the judge's own kernels while it starts. A reference uses dozens of
--- small ops, which would take seconds to compile one after another on a machine's first run.
local native = require "gpu.native"

local PHILOX = {impl = "philox"}

--- Each gets an f64 vector on a paper GPU. They are roughly in the order in which the judge needs them.
---@type (fun(x: gpu.Tensor): any)[]
local USES = {
  function() return native.randn({4}, PHILOX) end,
  function(x) return native.tally(x, x) end,
  function(x) return native.gemm(x:view {2, 2}, x:view {2, 2}, {impl = "reference"}) end,
  function() return native.rand({4}, PHILOX) end,
  function(x) return x:randint(1, 2, PHILOX) end,
  function(x) return x % 1 end,
  function(x) return x:to("f32"):to("f64") end,
  function(x) return x:abs() * x end,
  function(x) return x / x + x end,
  function(x) return x:minimum(x):maximum(x) end,
  function(x) return native.where(x:eq(x), x, x) end,
  function(x) return x:sqrt():isfinite() end,
  function(x) return (x - x):gt(x) end,
  function(x) return x:exp():log() end,
  function(x) return x:sum() + x:norm2() end,
}

---@param values {arch: string, share: integer, shares: integer}
---@return table<string, function> methods
return function(values)
  local function compile()
    for i = values.share, #USES, values.shares do
      -- An op that must read its result fails on paper, but only after it has compiled.
      pcall(native.plan, function() USES[i](native.empty({4}, {dtype = "f64"})) end, {arch = values.arch})
    end
  end
  return {compile = compile}
end
