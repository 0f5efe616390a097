-- What an installed gpulua finds round it. tests/package.sh tries the packages themselves.
local process = require "gpu.process"
local support = require "support"
local system = require "gpu.system"

local contains, equal = support.assert_contains, support.assert_equal

-- It declares what it uses of Lua's API, so that it compiles without Lua's headers.
local MODULE = [[
typedef struct lua_State lua_State;
const char *lua_pushstring(lua_State *L, const char *text);
int luaopen_greeting(lua_State *L) { lua_pushstring(L, "hello from C"); return 1; }
]]

--- A new folder with a shared library at this path in it.
local function with_library(path, source)
  local folder = support.folder({["source.c"] = source, [path] = ""})
  if not process.spawn({"cc", "--version"}, {stdout = "null"}) then
    pending("needs a C compiler")
  end
  local result = support.run({"cc", "-shared", "-fPIC", "source.c", "-o", path}, {cwd = folder})
  assert(result.code == 0, result.stderr)
  return folder
end

describe("require", function()
  it("loads C modules from beside the script and from LUA_CPATH, and Lua ones from LUA_PATH", function()
    local folder = with_library("greeting.so", MODULE)
    assert(system.write_file(folder .. "/main.lua", "print((require 'greeting'))"))
    equal(support.gpulua({folder .. "/main.lua"}).stdout, "hello from C\n")
    local env = {LUA_CPATH = folder .. "/?.so", LUA_PATH = folder .. "/?.lua"}
    equal(support.gpulua({"-l", "main"}, {env = env}).stdout, "hello from C\n")
  end)
end)

describe("a library", function()
  local function is_found(env)
    local script = "print(require('gpu.native').library_stamp('libprobe.so.1') ~= nil)"
    return support.gpulua({"-e", script}, {env = env}).stdout == "true\n"
  end

  it("is found where pip puts NVIDIA's, whatever the folder is called", function()
    local name = "/my [é] {env*}"
    local path = "/lib/python3.12/site-packages/nvidia/cu13/lib/libprobe.so.1"
    local prefix = with_library("." .. name .. path, "")
    local home = support.folder()
    assert(system.link(prefix .. name, home .. "/.local"))
    assert(is_found({VIRTUAL_ENV = prefix .. name}) and is_found({CONDA_PREFIX = prefix .. name}))
    assert(is_found({HOME = home}))
    assert(not is_found({VIRTUAL_ENV = prefix .. "/*"}) and not is_found({VIRTUAL_ENV = ("x/"):rep(4000)}))
  end)

  it("is found in the toolkit that CUDA_HOME names", function()
    assert(is_found({CUDA_HOME = with_library("lib64/libprobe.so.1", "")}))
  end)

  it("has its version and its path in gpulua info, or the reason why not", function()
    local info = support.gpulua({"info"}).stdout
    for _, name in ipairs({"nvrtc", "cublas", "curand", "cudnn", "openblas"}) do
      local line = assert(info:match("\n" .. name .. " +([^\n]*)"), name)
      assert(line:find("^missing: %S") or system.kind(line:match("^%d[%d.]+, (.*)")) == "file", line)
    end
    contains(info, gpu.info().cuda and "/libnvrtc.so" or "missing: this gpulua was built without it")
  end)
end)

describe("CMake", function()
  --- What it says of a folder with CUDA's two headers at these paths.
  local function verdict(version, runtime, nvrtc)
    if not process.spawn({"cmake", "--version"}, {stdout = "null"}) then
      pending("needs CMake")
    end
    local folder = support.folder({
      ["CMakeLists.txt"] = ("cmake_minimum_required(VERSION 3.20)\nproject(try NONE)\ninclude([[%s]])")
        :format(support.root .. "/scripts/cmake/cuda.cmake"),
      ["cuda/" .. runtime .. "/include/cuda.h"] = "#define CUDA_VERSION " .. version .. "\n",
      ["cuda/" .. (nvrtc or runtime) .. "/include/nvrtc.h"] = "",
    })
    local command = {"cmake", "-B", "build", "-DGPULUA_CUDA=AUTO", "-DCUDAToolkit_ROOT=" .. folder .. "/cuda"}
    local output = support.output_of(support.run(command, {cwd = folder}))
    return (output:match("gpulua: ([^\n]*)"):gsub((folder:gsub("%p", "%%%0")), "."))
  end

  it("takes CUDA from conda on Arm and from pip, and says when it is too old", function()
    local packages = "lib/python3.12/site-packages/nvidia/"
    equal(verdict(13000, "targets/sbsa-linux"), "with CUDA, from ./cuda")
    equal(verdict(12020, packages .. "cuda_runtime", packages .. "cuda_nvrtc"), "with CUDA, from ./cuda")
    equal(verdict(12000, "."), "without the CUDA in ./cuda, which is older than 12.1")
  end)
end)

describe("the man page", function()
  it("has every option and command of --help", function()
    local page = support.read(support.root .. "/docs/gpulua.1"):gsub("\\%-", "-")
    for word in support.gpulua({"--help"}).stdout:gmatch("\n  ([%w-]+)") do
      assert(page:find("\n%.B[IR]? " .. word:gsub("%-", "%%-") .. "%s"), word)
    end
  end)
end)
