--- The sum of a vector, into zeros.
local kit = require "gallery.kit"

local MOST_BLOCKS, LONGEST = 1024, 1 << 22

local problem = gpu.problem {
  name = "sum",
  sizes = {n = {1, LONGEST}},
  problems = {{n = LONGEST}},
  setup = function(p, draw)
    return {
      x = draw {p.n},
      total = gpu.zeros {1},
      partials = gpu.empty {MOST_BLOCKS},
      ticket = gpu.zeros({1}, {dtype = "u32"}),
    }
  end,
  scratch = {"partials", "ticket"},
  reference = function(d) return {total = d.x:sum {dim = 1, keepdim = true}} end,
  bytes = function(p) return 4 * p.n end,
}
local short = problem:with {sizes = {n = {1, 8192}}, problems = {{n = 8000}}}
local crowded = problem:with {sizes = {n = {1 << 18, LONGEST}}}

local function blocks(n)
  return kit.blocks(math.min(kit.pieces(n, kit.BLOCK), MOST_BLOCKS))
end

--- `length(n)` is how many elements it adds up; all of them unless given.
local function summing(name, length)
  return kit.maker("sum.cu", name, function(kernel, d, p)
    kernel:launch(blocks(p.n), d.x, d.total, length and length(p.n) or p.n)
  end)
end

local function without_last(count)
  return summing("atomic_a_block<plain>", function(n) return n > count and n - count or n end)
end

local function last_block_adds(variant)
  return kit.maker("sum.cu", ("last_block_adds<%s>"):format(variant), function(kernel, d, p)
    kernel:launch(blocks(p.n), d.x, d.total, p.n, d.partials, d.ticket)
  end)
end

local function serial(length)
  return kit.maker("sum.cu", "serial", function(kernel, d, p)
    kernel:launch({grid = 1, block = 1}, d.x, d.total, length(p.n))
  end)
end

return {
  problem = problem,
  right = {
    {name = "atomic_a_block", make = summing("atomic_a_block<plain>")},
    {name = "kahan", make = summing("atomic_a_block<kahan>")},
    {name = "last_block_adds", make = last_block_adds("plain")},
    {name = "through_a_variable", make = summing("through_a_variable<plain>")},
    {name = "atomic_an_element", make = summing("atomic_an_element"), problem = short},
    {name = "serial", make = serial(function(n) return n end), problem = short},
  },
  faults = {
    {name = "never_cleared", kind = "stale", make = summing("through_a_variable<never_cleared>")},
    {name = "ticket_never_reset", kind = "stale", make = last_block_adds("ticket_never_reset")},
    {name = "one_too_many", kind = "stray read", operand = "x",
      make = summing("atomic_a_block<one_too_many>")},
    {name = "not_atomic", kind = "race", make = summing("atomic_a_block<not_atomic>"), problem = crowded},
    {name = "without_last_one", kind = "dropped terms", make = without_last(1)},
    {name = "without_last_2048", kind = "dropped terms", make = without_last(2048)},
    {name = "serial_without_half", kind = "dropped terms", problem = short,
      make = serial(function(n) return kit.pieces(n, 2) end)},
  },
}
