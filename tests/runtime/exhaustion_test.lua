-- It takes over half of the card, which other files would miss.
-- gpulua: alone
local support = require "support"

it("an allocation that fails collects the garbage, and is tried again", function()
  support.needs_gpu()
  local bytes = gpu.memory().free // 100 * 51
  collectgarbage("stop")
  gpu.empty({bytes}, {dtype = "u8"})
  local second <close> = gpu.empty({bytes}, {dtype = "u8"})
  collectgarbage("restart")
  support.assert_equal({#second, gpu.memory().blocks}, {bytes, 1})
end)
