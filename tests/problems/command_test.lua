-- `gpulua problems`, and what help and the manual say of the catalogue.
local index = require "gpu.catalogue.index"
local starter = require "gpu.catalogue.starter"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local function output(...)
  return support.output_of(support.gpulua {...})
end

it("lists every problem, as the manual does", function()
  local list, page = "\n" .. output("problems"), support.read(support.root .. "/docs/problems.md")
  assert(#index.names() >= 24)
  for _, name in ipairs(index.names()) do
    contains(list, "\n" .. name .. " ")
    contains(page, "`" .. name .. "`")
  end
end)

it("prints a starter file in the dtype that is asked for", function()
  contains(output("problems", "softmax"), "void solve(const float *x, float *y, int rows, int cols)")
  contains(output("problems", "scan", "--dtype", "bf16"), "const __nv_bfloat16 *x, __nv_bfloat16 *y, int n")
  contains(output("problems", "saxpy"), "solve(float a, const float *x, float *y, int n)")
end)

it("a starter file tells an array that is updated from one that is only written", function()
  contains(starter.file("saxpy", "f32"), "read    x[n]\n//     update  y[n]")
  contains(starter.file("scan", "f32"), "write   y[n]")
end)

it("names the cause of a wrong command line", function()
  for message, arguments in pairs {
    ["did you mean 'softmax'"] = {"sofmax"},
    ["must be one of f16, bf16, f32, f64"] = {"softmax", "--dtype", "i8"},
    ["must be i32"] = {"histogram", "--dtype", "f32"},
    ["one NAME at most"] = {"sum", "dot"},
    ["needs the NAME"] = {"--dtype", "f16"},
  } do
    local result = support.gpulua {"problems", table.unpack(arguments)}
    equal(result.code, 2)
    contains(result.stderr, message)
  end
  gpu.assert_error(function() return gpu.problems.sofmax end, "did you mean 'softmax'")
end)

it("every starter file has a kernel that takes the problem's signature", function()
  support.needs_compiler()
  for name, problem in pairs(gpu.problems) do
    local kernel = gpu.kernel {source = starter.file(name, problem.dtype):match("^(.-\n}\n)"), arch = "sm_90"}
    local names = {}
    for i, parameter in ipairs(kernel.params) do
      names[i] = parameter.name
    end
    equal(names, problem.signature)
  end
end)

it("help and the stubs have each problem's statement", function()
  contains(output("help", "gpu.problems.softmax"), "Softmax along each row")
  contains(output("help", "--stubs"), "---@field nbody gpu.Problem The accelerations")
end)
