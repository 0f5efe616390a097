--- Runs the scripts of this folder, which need NumPy and the safetensors package.
local support = require "support"

local python = {}

local NAMED = os.getenv("GPULUA_PYTHON")
local usable

--- Skips the running test if `python3` lacks the packages. A Python that GPULUA_PYTHON names must have them.
function python.needs_packages()
  if usable == nil then
    usable = NAMED ~= nil or support.run {"sh", "-c", "python3 -c 'import numpy, safetensors'"}.code == 0
  end
  if not usable then
    pending("needs Python with NumPy and safetensors")
  end
end

local embeddable

--- The same, for a test of `gpu.python`, which also needs Python's shared library.
function python.needs_library()
  python.needs_packages()
  if embeddable == nil then
    local probe = support.root .. "/scripts/gpu/python/probe.py"
    embeddable = NAMED ~= nil or support.run {"python3", probe}.stdout:find("\nlibrary=/") ~= nil
  end
  if not embeddable then
    pending("needs Python's shared library")
  end
end

local installed = {}

--- Skips the running test if Python lacks this module, which no Python need have.
function python.needs_module(name)
  python.needs_packages()
  if installed[name] == nil then
    local look = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
    installed[name] = support.run {NAMED or "python3", "-c", look, name}.code == 0
  end
  if not installed[name] then
    pending("needs Python with " .. name)
  end
end

--- Runs a script of this folder with some arguments, and fails if it does.
function python.run(script, ...)
  local result = support.run {NAMED or "python3", support.root .. "/tests/python/" .. script, ...}
  assert(result.code == 0, result.stdout .. result.stderr)
end

--- The value of each case's expression, `numpy`, on its `operands`, from one run of Python.
function python.evaluate(cases)
  local tensors, expressions = {}, {}
  for i, case in ipairs(cases) do
    expressions[tostring(i)] = case.numpy
    for name, t in pairs(case.operands) do
      tensors[i .. "/" .. name] = t
    end
  end
  local inputs, results = support.file("inputs.safetensors"), support.file("results.safetensors")
  gpu.save(inputs, tensors, {metadata = expressions})
  python.run("evaluate.py", inputs, results)
  local named, answers = gpu.load(results), {}
  for i = 1, #cases do
    answers[i] = assert(named[tostring(i)])
  end
  return answers
end

return python
