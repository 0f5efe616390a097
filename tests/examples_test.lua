-- Runs every example as a user would. They time things, and so must have the machine to themselves.
-- gpulua: alone
local python = require "python.python"
local support = require "support"
local system = require "gpu.system"

local folder = support.root .. "/examples"

describe("the example", function()
  for _, name in ipairs(assert(system.list(folder))) do
    if name:match("%.lua$") then
      it(name, function()
        local path = folder .. "/" .. name
        if gpu.device() ~= "cpu" and support.read(path):find("It needs PyTorch") then
          python.needs_library()
          python.needs_module("torch")
        end
        local arguments = name:match("_test%.lua$") and {"test", path} or {path}
        local result = support.gpulua(arguments, {cwd = support.folder()})
        local output = support.output_of(result)
        assert(output:find("%S"), "it printed nothing")
        if output:find("needs a GPU") or output:find("there is no GPU") or output:find("built with CUDA") then
          pending("needs a GPU")
        end
      end)
    end
  end
end)
