-- Judges the launcher of a whole CUDA program, as it is, with the program's own CPU function as the answer.
if not gpu.info().cuda then return print("whole_program needs a gpulua that was built with CUDA") end

local on_gpu, on_cpu =
  gpu.host_function {file = "kernels/dilate.cu", name = {"dilate_on_gpu", "dilate_on_cpu"}}
print(on_gpu)

local function dilate(image)
  local out = gpu.empty(image.shape, {device = "cpu"})
  on_cpu(image:to("cpu"), out, image.shape[1], image.shape[2])
  return out:to(image.device)
end

print(dilate(gpu.tensor {{1, 0, 0, 0, 0, 0, 2}}))
if gpu.device() == "cpu" then return print("there is no GPU to run the launcher on") end

local problem = gpu.problem {
  name = "dilate",
  sizes = {height = {1, 512}, width = {1, 512}},
  problems = {{height = 512, width = 1024}},
  signature = {"image", "out", "height", "width"},
  setup = function(p, draw)
    return {image = draw {p.height, p.width}, out = gpu.empty {p.height, p.width}}
  end,
  expect = function(d) return {out = dilate(d.image)} end,
  bytes = function(p) return 8 * p.height * p.width end,
}

local verdict = gpu.judge(problem, on_gpu)
print(verdict)
os.exit(verdict.ok)
