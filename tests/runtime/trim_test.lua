-- gpulua: alone
local native = require "gpu.native"
local support = require "support"

describe("trimming memory", function()
  it("does nothing where this process has no context, and refuses an unknown device", function()
    local t = gpu.ones {4}
    for _, device in ipairs {"cpu", "cuda:63", gpu.device()} do
      native.trim_memory(device)
    end
    assert(t:sum():item() == 4)
    gpu.assert_error(function() native.trim_memory("tpu") end, "unknown device 'tpu'")
  end)

  it("leaves a sweep's worker the memory that the script has dropped", function()
    support.needs_gpu()
    local bytes = gpu.memory().free // 5 * 3
    gpu.empty({bytes}, {dtype = "u8"})
    local result = gpu.sweep {
      params = {n = {1}},
      setup = function() return {x = gpu.empty {4}} end,
      run = function(d)
        gpu.empty({bytes}, {dtype = "u8"}):free()
        d.x:fill(1)
      end,
    }
    assert(result.rows[1].status == "ok", result.rows[1].message)
  end)
end)
