--- The maximum and argmax of each row: a float output and an integer one.
local kit = require "gallery.kit"

local problem = gpu.problem {
  name = "row_max",
  sizes = {rows = {1, 1024}, cols = {1, 4096}},
  problems = {{rows = 1020, cols = 1000}},
  setup = function(p, draw)
    return {x = draw {p.rows, p.cols}, top = gpu.empty {p.rows}, index = gpu.empty({p.rows}, {dtype = "i32"})}
  end,
  reference = function(d) return {top = d.x:max(2), index = (d.x:argmax(2) - 1):to("i32")} end,
  bytes = function(p) return 4 * p.rows * p.cols end,
}

local function with_threads_a_row(threads, name)
  return kit.maker("row_max.cu", name, function(kernel, d, p)
    kernel:launch(kit.threads(threads * p.rows), d.x, d.top, d.index, p.rows, p.cols)
  end)
end

local function shuffles(fault)
  return with_threads_a_row(32, ("shuffles<%s>"):format(fault))
end

return {
  problem = problem,
  right = {
    {name = "shuffles", make = shuffles("none")},
    {name = "two_pass", make = with_threads_a_row(kit.BLOCK, "two_pass")},
  },
  faults = {
    {name = "starts_from_zero", kind = "wrong", make = shuffles("starts_from_zero")},
    {name = "index_from_one", kind = "wrong", make = shuffles("index_from_one")},
    {name = "index_of_lane", kind = "wrong", make = shuffles("index_of_lane")},
    {name = "traps", kind = "crash", emulated = "trap", make = shuffles("traps")},
  },
}
