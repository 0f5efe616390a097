-- The examples in the README and the manual.
local support = require "support"
local system = require "gpu.system"

local pages = {"README.md"}
for _, name in ipairs(assert(system.list(support.root .. "/docs"))) do
  pages[#pages + 1] = name ~= "reference.md" and name:match("%.md$") and "docs/" .. name or nil
end
require "blocks"(pages)
