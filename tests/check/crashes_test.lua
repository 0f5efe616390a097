-- Planted faults in a CUDA kernel that reach outside its tensors, and so kill the workers that run them.
local gallery = require "check.gallery"
local support = require "support"

support.needs_gpu()

gallery.show({
  {"unused_read_past_end", kind = "stray read", operand = "a", says = "a is read past the end"},
  {"unused_read_before_start", kind = "stray read", operand = "b", says = "b is read before the start"},
  {"used_read_before_start", kind = "stray read", operand = "b", says = "b is read before the start"},
  {"write_past_end", kind = "stray write", operand = "c", says = "written past the end of c"},
  {"write_before_start", kind = "stray write", operand = "c", says = "1 before the start of c"},
  {"misaligned_load", kind = "crash", says = "misaligned address"},
}, {})
