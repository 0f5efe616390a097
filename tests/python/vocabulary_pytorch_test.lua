-- The same cases as in vocabulary_test.lua, against PyTorch, which is slow to start.
local agree = require "python.vocabulary"
local python = require "python.python"

it("elementwise, shape and reduction ops agree", function()
  python.needs_module("torch")
  agree("torch", {"functions", "bits", "reductions", "shapes", "products"})
end)
