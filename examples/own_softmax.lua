-- A kernel that gpulua has no reference for: a few tensor ops state the problem, and give its bounds.
local args = gpu.args {rows = 8192, columns = 1000}
if not gpu.info().cuda then return print("own_softmax needs a gpulua that was built with CUDA") end

local softmax = gpu.kernel {file = "kernels/softmax.cu"}
print(softmax)
if gpu.device() == "cpu" then return print("compiled; there is no GPU to run it on") end

local function by_ops(x)
  local weights = (x - x:max {dim = 2, keepdim = true}):exp()
  return weights / weights:sum {dim = 2, keepdim = true}
end

local problem = gpu.problem {
  name = "softmax",
  sizes = {rows = {1, 8192}, columns = {1, 50257}},
  problems = {{rows = args.rows, columns = args.columns}},
  setup = function(p, draw) return {x = draw {p.rows, p.columns}, y = gpu.empty {p.rows, p.columns}} end,
  reference = function(d) return {y = by_ops(d.x)} end,
  baseline = function(d) d.y:copy(by_ops(d.x)) end,
  baseline_name = "ops",
  bytes = function(p) return 8 * p.rows * p.columns end,
}

local verdict = gpu.judge(problem, function(d, p)
  softmax:launch({grid = math.ceil(p.rows / 8), block = {32, 8}}, d.x, d.y, p.rows, p.columns)
end)
print(verdict)
os.exit(verdict.ok)
