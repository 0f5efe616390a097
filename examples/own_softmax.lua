-- A kernel that gpulua has no reference for: the answer is a few tensor ops in f64.
local args = gpu.args {rows = 8192, columns = 1000}
if not gpu.info().cuda then return print("own_softmax needs a gpulua that was built with CUDA") end

local softmax = gpu.kernel {file = "kernels/softmax.cu"}
print(softmax)
if gpu.device() == "cpu" then return print("compiled; there is no GPU to run it on") end

local function by_ops(x)
  local weights = (x - x:max {dim = 2, keepdim = true}):exp()
  return weights / weights:sum {dim = 2, keepdim = true}
end

-- The mean is high enough to overflow a kernel that forgets to take off the maximum.
local x = gpu.empty({args.rows, args.columns}):normal(100, 4)
local y = gpu.empty(x.shape)
local launch = {grid = math.ceil(args.rows / 8), block = {32, 8}}

local race = gpu.race({
  kernel = function() softmax:launch(launch, x, y, args.rows, args.columns) end,
  ops = function() y:copy(by_ops(x)) end,
}, {baseline = "ops", bytes = 8 * x:numel(), out = y, expect = gpu.approx(by_ops(x:to "f64"), {rtol = 1e-5})})
print(race)
race:assert_ok()
