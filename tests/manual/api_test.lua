local annotations = require "gpu.help.annotations"
local answer = require "gpu.help.answer"
local api = require "gpu.help.api"
local find = require "gpu.help.find"
local support = require "support"

local contains, equal = support.assert_contains, support.assert_equal

local function names_of(items)
  local names = {}
  for i, item in ipairs(items) do
    names[i] = item.name
  end
  return names
end

it("no two native functions share a name, since the later would replace the earlier", function()
  local seen = {}
  for line in io.lines(support.root .. "/scripts/types/native.lua") do
    for name in line:gmatch("function (native%.[%w_]+)%(") do
      assert(not seen[name], name)
      seen[name] = true
    end
  end
  assert(seen["native.trace"])
end)

describe("the public API", function()
  it("has a description, an example and every parameter of each function and method", function()
    local faults = {}
    for _, fn in ipairs(api.functions) do
      local declared, annotated = fn.subject:match("%((.-)%)"), table.concat(names_of(fn.params), ", ")
      faults[#faults + 1] = fn.text == "" and fn.name .. " has no description" or nil
      faults[#faults + 1] = not find.example(fn) and fn.name .. " is in no example" or nil
      if declared ~= annotated and declared ~= annotated .. ", ..." then
        faults[#faults + 1] = ("%s takes (%s), and documents (%s)"):format(fn.name, declared, annotated)
      end
    end
    assert(#faults == 0, table.concat(faults, "\n"))
  end)

  it("describes all that is in gpu, and the methods and fields that C gives its types", function()
    local constants = table.concat(names_of(api.constants), " ")
    for name in pairs(gpu) do
      assert(find.named(name) or #find.members("gpu." .. name) > 0 or constants:find(name), name)
    end
    for _, class in ipairs(api.types) do
      local metatable = debug.getregistry()[class.name]
      for name in pairs(metatable and (metatable.__methods or metatable) or {}) do
        assert(name:find("^__") or find.named(class.name .. ":" .. name), name .. " has no doc comment")
      end
      for _, method in ipairs(metatable and class.methods or {}) do
        assert(method.value, method.name .. " does not exist")
      end
      for name in pairs(metatable and metatable.__fields or {}) do
        contains(table.concat(names_of(class.fields), " "), name)
      end
    end
  end)

  it("is what docs/reference.md says", function()
    local made = support.gpulua({"help", "--reference"}).stdout
    assert(made == support.read(support.root .. "/docs/reference.md"), "stale: run scripts/build.sh docs")
  end)

  it("is all in the stubs", function()
    local globals = {}
    local stubs = assert(load(support.gpulua({"help", "--stubs"}).stdout, "=stubs", "t", globals))()
    assert(stubs == globals.gpu and globals.describe and stubs.reference.gemm and stubs.init.xavier_normal)
    for name, value in pairs(gpu) do
      assert(stubs[name] or type(value) ~= "function", name)
    end
  end)
end)

describe("annotations", function()
  it("are split into prose, example and tags", function()
    local comments = annotations.read([[
--- Adds
--- up.
---
---     print(add(1))
---@param fn? fun(p: table, q: {a: "x y"}): number|nil what to add,
---  if anything
---@return "a b" | "c" kind of sum
function add(fn) end
function bare() end]])
    equal({comments[1].text, comments[1].example, comments[1].line}, {"Adds up.", "print(add(1))", 8})
    equal(comments[1].params, {{name = "fn", optional = true, text = "what to add, if anything",
      type = 'fun(p: table, q: {a: "x y"}): number|nil'}})
    equal(comments[1].returns, {{name = "kind", type = '"a b" | "c"', text = "of sum"}})
    equal({comments[2].subject, comments[2].text}, {"function bare() end", ""})
  end)
end)

describe("help", function()
  local function title(subject)
    local text, found = answer(subject)
    assert(found, text)
    return text:match("[^\n(]*")
  end

  it("finds every function by its name and by its value", function()
    for _, fn in ipairs(api.functions) do
      equal(title(fn.name), fn.name)
      if fn.value then
        equal(find.name_of(fn.value), fn.name)
      end
    end
  end)

  it("takes short names, methods, objects, tables and pages", function()
    local t, result = gpu.zeros({1}, {device = "cpu"}), require("gpu.sweep.results")
    equal({title "gemm", title "sum", title "t:sum", title(t.sum), title(result.best)},
      {"gpu.gemm", "Tensor:sum", "Tensor:sum", "Tensor:sum", "SweepResults:best"})
    equal({title(t), title "Kernel", title(gpu.init), title "reference"},
      {"gpu.Tensor", "gpu.Kernel", "gpu.init", "gpu.reference"})
    equal({title "timing", title "gemm.md"}, {"Timing", "Matrix products"})
    equal(title(gpu), title(nil))
    equal(title(require("gpu.native").launch), "Kernel:launch")
    contains(answer("k.registers"), "Kernel.registers")
  end)

  it("shows options, inherited ones too, an example and where to read on", function()
    local text = answer(gpu.race)
    for _, part in ipairs({"  baseline  ", "  max_time  ", "race.product.speedup", "timing.md"}) do
      contains(text, part)
    end
    contains(answer("Tensor:argmax"), "t:argmax(2)")
  end)

  it("answers a near miss with a guess, and any word with where it occurs", function()
    contains(answer("gpu.sweap"), "did you mean 'sweep'?")
    contains(answer("Transpose"), "gpu.gemm")
    contains(answer("matmul"), "gpu.gemm")
    local strangers = {"", "%", "[(\255", "a\0b", ("x"):rep(1e5), 7, false, print, {}, {print}, io.stdout}
    for _, stranger in ipairs(strangers) do
      equal(select(2, answer(stranger)), false)
    end
  end)

  it("is a command too", function()
    contains(support.gpulua({"help", "gemv"}).stdout, "gpu.gemv(a, x [, opts])")
    equal(support.gpulua({"help", "nonesuch"}).code, 1)
    equal(support.gpulua({"help", "gemv", "--stubs"}).code, 2)
  end)
end)
