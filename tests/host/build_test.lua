-- Building host functions: names, libraries, the cache, and what is said when it fails.
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

before_each(support.needs_nvcc)

local FILE = support.root .. "/tests/host/functions.cu"

local function refused(opts, text)
  return gpu.assert_error(function() gpu.host_function(opts) end, text)
end

it("takes a file as people save it, and builds again when a header changes", function()
  local folder = support.folder {
    ["mes données/é t.cu"] = '\xEF\xBB\xBF#include "n.h"\r\nint f() { return N; } // é\r\n',
    ["mes données/n.h"] = "\xEF\xBB\xBF#define N 1\r\n",
  } .. "/mes données"
  local first = gpu.host_function {file = folder .. "/é t.cu", name = "f"}
  assert(require "gpu.system".write_file(folder .. "/n.h", "#define N 2\n"))
  local second = gpu.host_function {file = folder .. "/é t.cu", name = "f"}
  equal({first(), second(), #first.files}, {1, 2, 2})
  assert(first.fingerprint ~= second.fingerprint)
end)

it("follows every header in the source's folder, where no file hides a standard one", function()
  local folder = support.folder {
    ["a b/f.cu"] = '#include <a.h>\n#include "sub/in.h"\nint f() { return A + B; }\n',
    ["a b/sub/in.h"] = '#include "b.h"\n',
    ["a b/a.h"] = "#define A 1\n",
    ["a b/b.h"] = "#define B 2\n",
    ["a b/exception"] = "a program",
  }
  local f = gpu.host_function {file = folder .. "/a b/f.cu", name = "f"}
  equal({f(), #f.files}, {3, 4})
end)

it("takes device lambdas and constexpr host functions, with or without their options", function()
  for _, given in ipairs {{}, {"--expt-extended-lambda", "--expt-relaxed-constexpr"}} do
    equal(gpu.host_function {name = "f", options = given, source = [[
      constexpr int two() { return 2; }
      __global__ void k(int *x) { *x = two(); }
      int f() { return [] __host__ __device__ (int n) { return n + 1; }(two()); }]]}(), 3)
  end
end)

it("says what is wrong with a name", function()
  refused({file = FILE, name = "scales"}, "there is no host function 'scales' (did you mean 'scale'?)")
  refused({file = FILE, name = "idle"}, "'idle' is a kernel, which gpu.kernel compiles and launches")
  contains(refused({file = FILE, name = {"scale", "put"}}, "put(float *x)"), "put(int *x)")
end)

it("shows the script's line for a compile error", function()
  local line = debug.getinfo(1, "l").currentline + 1
  refused({name = "f", source = "void f() { missing(); }"}, ("build_test.lua(%d): error"):format(line))
end)

it("refuses a parameter that owns memory", function()
  refused({name = "f", source = "struct S { ~S(); }; void f(S) {}"},
    "Lua cannot pass a class that owns memory")
end)

it("refuses bad options", function()
  for text, opts in pairs {
    ["'name' is required"] = {file = FILE},
    ["empty list"] = {file = FILE, name = {}},
    ["give either"] = {name = "f"},
    ["must be a name such as 'cublas'"] = {file = FILE, name = "scale", link = "-lm"},
    ["there is no file 'libnone.so'"] = {file = FILE, name = "scale", link = "libnone.so"},
    ["has no effect on a .cu file"] = {file = FILE, name = "scale", signature = "void()"},
    ["needs a 'signature'"] = {file = support.file("a.so", "text"), name = "f"},
    ["is not a shared library"] = {file = support.file("a.so", "text"), name = "f", signature = "void()"},
  } do
    refused(opts, text)
  end
end)

describe("a built library", function()
  local path

  before_each(function()
    if not path then
      local folder = support.folder {["my lib/a.cpp"] = [[
        extern "C" int twice(int n) { return 2 * n; }
        namespace ns { float last(const float *x, int n) { return x[n - 1]; } }
      ]]} .. "/my lib"
      support.output_of(support.run({"c++", "-shared", "-fPIC", "a.cpp", "-o", "liba.so"}, {cwd = folder}))
      path = folder .. "/liba.so"
    end
  end)

  it("is called by its signature, which must be that of a C++ symbol", function()
    equal(gpu.host_function {file = path, name = "twice", signature = "int(int)"}(21), 42)
    local opts = {file = path, name = "ns::last", signature = "float(const float *x, int n)"}
    equal(gpu.host_function(opts)(gpu.tensor({1, 2.5}, {device = "cpu"}), 2), 2.5)
    refused({file = path, name = "ns::last", signature = "int(int)"},
      "the library has ns::last(float const*, int)")
    refused({file = path, name = "thrice", signature = "int(int)"}, "has no function 'thrice'")
  end)

  it("is linked by its path, and missed with a hint", function()
    local opts = {name = "f", source = 'extern "C" int twice(int); int f() { return twice(4); }'}
    refused(opts, "name that in the option 'link'")
    opts.link = path
    equal(gpu.host_function(opts)(), 8)
  end)
end)
