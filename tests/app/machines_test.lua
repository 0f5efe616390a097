-- Machines that are not to be had: other drivers, other releases of CUDA, and lesser GPUs.
local process = require "gpu.process"
local support = require "support"
local system = require "gpu.system"
local tables = require "gpu.tables"

local contains, equal = support.assert_contains, support.assert_equal

local PACKAGES = "lib/python3.12/site-packages/nvidia/"

local built = {}

--- The bytes of fake_cuda.c as a library, with every function that gpulua binds. 12040 is CUDA 12.4.
local function fake(release)
  if not process.spawn({"cc", "--version"}, {stdout = "null"}) then
    pending("needs a C compiler")
  end
  if not built[release] then
    local stubs = {}
    for _, file in ipairs {"driver.h", "health.c", "compile.c"} do
      for name in support.read(support.root .. "/host/cuda/" .. file):gmatch(" X%(([%w_]+)%)") do
        for _, suffix in ipairs {"", "_v2", "WithFlags"} do
          stubs[#stubs + 1] = ("__attribute__((weak)) int %s%s(void) { return 0; }\n"):format(name, suffix)
        end
      end
    end
    local folder = support.folder({["stubs.c"] = table.concat(stubs)})
    support.output_of(support.run({"cc", "-shared", "-fPIC", "-DRELEASE=" .. release, "stubs.c",
      support.root .. "/tests/app/fake_cuda.c", "-o", "fake"}, {cwd = folder}))
    built[release] = support.read(folder .. "/fake")
  end
  return built[release]
end

--- The environment of a machine with this driver, if any, and these files in a virtual environment.
local function machine(driver, files)
  files["bin/pip"] = ""
  for _, name in ipairs {"libcuda.so.1", "libnvidia-ml.so.1"} do
    files["loader/" .. name] = driver and fake(12040) or nil
  end
  local folder = assert(system.real_path(support.folder(files)))
  local env = {LD_LIBRARY_PATH = folder .. "/loader", VIRTUAL_ENV = folder, FAKE_DRIVER = tostring(driver)}
  env.GPULUA_DEVICE = false
  return env, folder
end

local function cuda_12(files)
  files[PACKAGES .. "cuda_nvrtc/lib/libnvrtc.so.12"] = fake(12040)
  return files
end

--- A part's line in `gpulua info`, and the command under it.
local function info_of(name, env)
  local text = support.output_of(support.gpulua({"info"}, {env = env}))
  local line, next_line = text:match("\n" .. name .. " +([^\n]*)\n([^\n]*)")
  return line, next_line:match("^ .*run: (.*)")
end

local function run(code, env)
  local result = support.gpulua({"-e", code}, {env = env})
  return result.stdout .. result.stderr
end

local function needs_nvrtc(release)
  if not require("gpu.native").open_library("nvrtc").version:find("^" .. release) then
    pending("needs CUDA " .. release)
  end
end

before_each(support.needs_compiler)

describe("a driver", function()
  it("that is older than CUDA 12 is named, with the one to install", function()
    contains(run("gpu.device()", (machine(11040, {}))),
      "the NVIDIA driver supports CUDA 11.4, and gpulua needs 12.0: install driver 525 or later")
  end)

  it("that cannot be used leaves the CPU, and a pointer to the emulator", function()
    contains(run("print(gpu.device())", (machine(11040, {}))), "the CPU (for CUDA kernels, try --device emu)")
  end)

  it("for CUDA 12 gets CUDA 12's NVRTC, even beside 13's", function()
    local env, folder = machine(12080, cuda_12 {["loader/libnvrtc.so.13"] = fake(13040)})
    local line, command = info_of("nvrtc", env)
    assert(line:find("^12%.") and not command, line)
    env.FAKE_DRIVER, env.CUDA_HOME = "13000", false
    equal(info_of("nvrtc", env), "13.4, " .. folder .. "/loader/libnvrtc.so.13")
  end)

  it("for CUDA 12 with only 13's libraries gets both versions, and what to install", function()
    needs_nvrtc(13)
    local env = machine(12080, {})
    local line, command = info_of("nvrtc", env)
    if line:find("^12") then
      pending("needs a machine without CUDA 12")
    end
    contains(line, "too new for the driver's CUDA 12.8")
    equal(command, "pip install 'nvidia-cuda-nvrtc-cu12==12.9.*'")
    equal(select(2, info_of("cublas", env)), "pip install nvidia-cublas-cu12")
    equal(select(2, info_of("nvcc", env)), "conda install -c conda-forge cuda-nvcc cuda-version=12.9")
    contains(run("gpu.ones {4}", env), "nvrtc is for CUDA 13, but the driver supports only CUDA 12.8")
  end)
end)

describe("CUDA 12's packages", function()
  local HEADERS = {"cuda_runtime/include/cuda_fp16.h", "cuda_nvcc/include/crt/mma.h",
    "cuda_cccl/include/cuda/std/cstdint"}

  it("are used with their own headers if CUDA_HOME names them, or else the missing ones are named", function()
    local files = cuda_12 {}
    for _, header in ipairs(HEADERS) do
      files[PACKAGES .. header] = ""
    end
    local env, folder = machine(nil, files)
    env.CUDA_HOME = folder
    if not info_of("nvrtc", env):find(folder, 1, true) then
      pending("needs a machine whose loader has no CUDA 12")
    end
    equal(info_of("headers", env), folder .. "/" .. PACKAGES .. "cuda_runtime/include")
    contains(run("print(table.unpack(require('gpu.kernel.toolkit').headers()))", env), "/curand/include")
    assert(os.remove(folder .. "/" .. PACKAGES .. HEADERS[3]))
    equal({info_of("headers", env)}, {"missing: there is no cuda/std/cstdint",
      "pip install 'nvidia-cuda-runtime-cu12==12.4.*' 'nvidia-cuda-nvcc-cu12==12.4.*' "
        .. "'nvidia-cuda-cccl-cu12>=12.4'"})
  end)
end)

it("passes over NVRTC 12.0 for a newer copy, or says that it is too old", function()
  local env = machine(12080, {["loader/libnvrtc.so.12"] = fake(12000)})
  env.CUDA_HOME = false
  local line, command = info_of("nvrtc", env)
  if command then
    contains(line, "it is 12.0, and gpulua needs 12.1")
    equal(command, "pip install 'nvidia-cuda-nvrtc-cu12==12.9.*'")
  else -- this machine has a CUDA 12 of its own
    assert(line:find("^12%.[1-9]"), line)
  end
  local newer, folder = machine(12080, cuda_12 {["loader/libnvrtc.so.12"] = fake(12000)})
  newer.CUDA_HOME = false
  equal(info_of("nvrtc", newer), "12.4, " .. folder .. "/" .. PACKAGES .. "cuda_nvrtc/lib/libnvrtc.so.12")
end)

it("names the packages when a kernel lacks CUDA's headers", function()
  local toolkit = require "gpu.kernel.toolkit"
  local headers = toolkit.headers
  toolkit.headers = function() return {} end
  local _, problem = pcall(gpu.kernel, {source = "#include <cuda_fp16.h>\n__global__ void f() {}"})
  toolkit.headers = headers
  assert(problem:find("CUDA's headers are missing.* install '[^']*cuda%-"), problem)
end)

it("installs NVRTC with nvcc if both are missing, since the judge needs both", function()
  local native, packages = require "gpu.native", require "gpu.packages"
  local open_library = native.open_library
  local alone = packages.command("nvcc")
  native.open_library = function() return {problem = "nvrtc is not available"} end
  local both = packages.command("nvcc")
  native.open_library = open_library
  if not packages.suits_driver("13.0") then
    pending("needs a driver for CUDA 13, or none")
  end
  contains(alone, "'cuda-toolkit[nvcc,")
  contains(both, "'cuda-toolkit[nvrtc,nvcc,")
end)

describe("a GPU", function()
  local function lesser_gpu()
    local env = machine(13000, {})
    env.GPULUA_DEVICE = "cuda"
    return env
  end

  it("without memory pools has tensors, and uses a large one's memory again", function()
    local code = [[
      for _ = 1, 3 do gpu.zeros({2 ^ 22}, {dtype = "u8"}):free() end
      require("gpu.native").trim_memory("cuda")]]
    equal(run(code, lesser_gpu()), "allocate 4194304\nfree\n")
  end)

  it("without virtual memory has poison on both sides of a tensor, and says what it misses", function()
    local code = [[
      local t = gpu.empty({256}, {guard = true})
      local before, after = require("gpu.native").margins(t)
      print(gpu.info().weak_guards, #before, #after)]]
    contains(run(code, lesser_gpu()), "true\t16384\t16384\n")

    local native, x = require "gpu.native", gpu.ones {4}
    local properties = native.properties
    native.properties = function(...) return tables.merge(properties(...), {weak_guards = true}) end
    local _, race = pcall(gpu.race, {double = function() return x + x end}, {expect = 2 * x, max_time = 0.01})
    native.properties = properties
    contains(tostring(race), "not checked: double: stray reads and distant stray writes")
  end)

  it("that is a MIG slice is asked about its own processes, or says that it cannot be", function()
    local code = "local h = require('gpu.native').health() print(h.other_processes, h.hidden_slice)"
    local env = lesser_gpu()
    equal(run(code, env), "2\tfalse\n")
    env.FAKE_HIDDEN = "1"
    equal(run(code, env), "nil\ttrue\n")
  end)

  it("on paper may be any of the recent ones", function()
    local version = require("gpu.native").open_library("nvrtc").version
    if version:find("^12%.[0-8]$") then
      pending("needs CUDA 12.9")
    end
    for _, arch in ipairs {"sm_87", "sm_90", "sm_103a", "sm_120", "sm_121a"} do
      equal(#gpu.plan(function() gpu.ones {4} end, {arch = arch}), 1)
    end
  end)
end)
