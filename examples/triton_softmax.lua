-- A Triton kernel in a race with PyTorch and the built-in op. It needs PyTorch and Triton.
local args = gpu.args {rows = 4096, cols = 4096}

local py = gpu.python {file = "kernels/softmax.py"}
if gpu.device() == "cpu" then return print("there is no GPU to run Triton on") end

-- Each function gets the arguments that the problem's signature names: x, y, rows and cols.
local race = gpu.race({triton = py.solve, pytorch = py.by_pytorch},
  {problem = gpu.problems.softmax, at = {rows = args.rows, cols = args.cols}})
print(race)
race:assert_ok()
