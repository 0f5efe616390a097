local support = require "support"

local equal = support.assert_equal

local DEFAULTS = {
  n = 4096, alpha = 1.0, name = "gemm", sizes = {1024, 2048}, impls = {"naive"},
  check = true, dry_run = false,
}

local function parse(...)
  return gpu.args(DEFAULTS, {arguments = {...}})
end

describe("gpu.args", function()
  it("gives the defaults when there are no arguments", function()
    equal(gpu.args(DEFAULTS), DEFAULTS)
  end)

  it("reads each value as the type of its default", function()
    local values = parse("--n", "2^9", "--alpha", "-0.5", "--name=007", "--sizes", "64, 1e3", "--impls=a,1")
    equal({values.n, values.alpha, values.name}, {512, -0.5, "007"})
    equal({values.sizes, values.impls}, {{64, 1000}, {"a", "1"}})
    equal({math.type(values.n), math.type(values.sizes[2])}, {"integer", "integer"})
    equal(parse("--sizes", "8").sizes, {8})
    equal(DEFAULTS.sizes, {1024, 2048})
  end)

  it("reads lists of mixed or unknown items", function()
    local values = gpu.args({x = {1, 0.5}, any = {}}, {arguments = {"--x", "0.25", "--any", "3,f16"}})
    equal(values, {x = {0.25}, any = {3, "f16"}})
  end)

  it("reads switches", function()
    equal({parse("--dry-run").dry_run, parse("--dry_run", "--n", "1").dry_run}, {true, true})
    equal({parse("--no-check").check, parse("--check=false").check, parse("--check", "no").check},
      {false, false, false})
  end)

  it("gives positional arguments to a script that asks for them", function()
    local values = gpu.args({n = 1}, {positional = "FILE", arguments = {"a", "--n", "2", "--", "--b"}})
    equal(values, {"a", "--b", n = 2})
  end)

  it("refuses defaults that it could not read", function()
    gpu.assert_error(gpu.args, "args: the defaults must be a table, got nil")
    gpu.assert_error(function() gpu.args{f = print} end, "the default of 'f' must be")
    gpu.assert_error(function() gpu.args{t = {a = 1}} end, "the default of 't' must be")
    gpu.assert_error(function() gpu.args{4096} end, "the name of an option must be a string, got 1")
  end)
end)

describe("a script with gpu.args", function()
  local path = support.file("s.lua", [[
    local args = gpu.args({n = 4096, sizes = {2^10, 2^11}, quick = false}, {help = {n = "the side"}})
    print(args.n, table.concat(args.sizes, " "))]])
  local function run(...)
    return support.gpulua({path, ...}, {env = {GPULUA_DEVICE = false}})
  end

  it("reads its arguments", function()
    equal(run("--n", "512", "--sizes", "64,128").stdout, "512\t64 128\n")
  end)

  it("answers --help", function()
    local result = run("--help")
    equal(result.code, 0)
    assert(result.stdout:match("%-%-n N +the side %(default: 4096%)\n"), result.stdout)
    assert(result.stdout:match("%-%-sizes X,%.%.%. +%(default: 1024,2048%)\n"), result.stdout)
  end)

  it("exits with 2 on a mistake, and says which", function()
    for message, arguments in pairs({
      ["unknown option '--size' (did you mean '--sizes'?)"] = {"--size", "1"},
      ["--n must be an integer, got '1.5'"] = {"--n", "1.5"},
      ["--n must be an integer, got '2^64'"] = {"--n", "2^64"},
      ["--n needs a value"] = {"--n", "--quick"},
      ["each item of --sizes must be a number, got ''"] = {"--sizes", "1,,2"},
      ["--quick must be true or false, got 'maybe'"] = {"--quick=maybe"},
      ["unexpected argument '512'"] = {"512"},
    }) do
      local result = run(table.unpack(arguments))
      equal({result.code, result.stdout}, {2, ""})
      support.assert_contains(result.stderr, message)
    end
  end)
end)
