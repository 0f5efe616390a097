-- The elementwise, shape and reduction ops against NumPy.
local agree = require "python.vocabulary"
local python = require "python.python"

before_each(python.needs_packages)

for _, group in ipairs {"functions", "bits", "reductions", "shapes", "products"} do
  it(group, function() agree("numpy", {group}) end)
end
