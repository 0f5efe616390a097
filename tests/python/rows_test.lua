-- Softmax, the norms and scans against NumPy and PyTorch, which work in f64.
local cases = require "rows.cases"
local python = require "python.python"
local support = require "support"

local TOP = "x.max(d, keepdims=True)"
local LOG_SUM = ("np.log(np.exp(x - %s).sum(d, keepdims=True))"):format(TOP)
local LAST = "x.swapaxes(d, -1)"

local NUMPY = {
  softmax = ("np.exp(x - %s - %s)"):format(TOP, LOG_SUM),
  log_softmax = ("x - %s - %s"):format(TOP, LOG_SUM),
  logsumexp = "np.logaddexp.reduce(x, d)",
  layer_norm = ("((lambda y: (y - y.mean(-1, keepdims=True)) / np.sqrt(y.var(-1, keepdims=True) + 1e-3))(%s)"
    .. " * w + b).swapaxes(d, -1)"):format(LAST),
  rms_norm = ("((x / np.sqrt((x * x).mean(d, keepdims=True) + 1e-3)).swapaxes(d, -1) * w).swapaxes(d, -1)"),
  cumsum = "x.cumsum(d)",
  cumprod = "x.cumprod(d)",
}

local PYTORCH = {
  softmax = "x.softmax(d)",
  log_softmax = "x.log_softmax(d)",
  logsumexp = "x.logsumexp(d)",
  layer_norm = ("torch.layer_norm(%s, w.shape, w, b, 1e-3).swapaxes(d, -1)"):format(LAST),
  rms_norm = ("torch.rms_norm(%s, w.shape, w, 1e-3).swapaxes(d, -1)"):format(LAST),
  cumsum = "x.cumsum(d)",
  cumprod = "x.cumprod(d)",
}

local function in_numpy(name, d)
  return ("(lambda x, w, b, d: %s)(x, w, b, %d)"):format(NUMPY[name], d)
end

local function in_pytorch(name, d)
  return ("(lambda torch, x, w, b, d: (lambda x, w, b: %s)(*map(torch.tensor, (x, w, b))).numpy())"
    .. "(__import__('torch'), x, w, b, %d)"):format(PYTORCH[name], d)
end

--- A permuted, narrowed view of up to three dimensions.
local function random_view(dtype)
  local shape = {}
  for d = 1, math.random(3) do
    shape[d] = 1 + ({1, 2, 5, 33})[math.random(4)]
  end
  local view = gpu.empty(shape, {dtype = dtype})
  for d, size in ipairs(shape) do
    view = view:narrow(d, math.random(2), size - 1)
  end
  return #shape > 1 and math.random(2) == 1 and view:t() or view
end

--- Rows with ties, large values, NaN and infinities.
local function special_rows()
  local inf = math.huge
  return gpu.tensor {
    {2, 2, 2}, {900, 901, -900}, {1, 0 / 0, 2}, {1, inf, 2}, {1, -inf, 2}, {-inf, -inf, -inf}, {inf, -inf, 0},
  }
end

local function agree(spell)
  gpu.seed(1)
  math.randomseed(1)
  local all = {}
  local function add(name, x, dim)
    local w, b = gpu.randn({x.shape[dim]}, {dtype = x.dtype}), gpu.randn({x.shape[dim]}, {dtype = x.dtype})
    local got = cases.call(name, x, w, b, {dim = dim, eps = name:find("norm") and 1e-3 or nil})
    local operands = {x = x:to("f64"), w = w:to("f64"), b = b:to("f64")}
    all[#all + 1] = {operands = operands, numpy = spell(name, dim - 1), got = got}
  end
  for _, name in ipairs(cases.NAMES) do
    -- A GPU compiles a kernel for each dtype and layout, so it gets fewer.
    for i = 1, gpu.device() == "cpu" and 24 or 4 do
      local x = cases.fill(name, random_view(({"f32", "bf16", "f16", "f64"})[i % 4 + 1]))
      add(name, x, math.random(#x.shape))
    end
    add(name, special_rows(), 2)
  end
  for i, want in ipairs(python.evaluate(all)) do
    local got = all[i].got
    local info = gpu.dtype_info(got.dtype)
    local arithmetic = 100 * math.min(info.epsilon, gpu.dtype_info("f32").epsilon)
    support.assert_equal(got.shape, want.shape)
    local ok, report = gpu.check(got, gpu.approx(want, {rtol = info.epsilon + arithmetic, atol = arithmetic}))
    assert(ok, ("%s in %s: %s"):format(all[i].numpy, got.dtype, report))
  end
end

it("agree with NumPy on seeded views and special values", function()
  python.needs_packages()
  agree(in_numpy)
end)

it("agree with PyTorch on the same", function()
  python.needs_module("torch")
  agree(in_pytorch)
end)

it("scans of integers agree with NumPy, and wrap as it does", function()
  python.needs_packages()
  gpu.seed(1)
  local all = {}
  for _, dtype in ipairs {"i8", "u8", "i32", "i64", "bool"} do
    local x = (gpu.randint(math.mininteger, math.maxinteger, {3, 50}) * 2 + 1):to(dtype)
    for _, name in ipairs {"cumsum", "cumprod"} do
      all[#all + 1] = {operands = {x = x}, numpy = ("x.%s(1)"):format(name), got = x[name](x, 2)}
    end
    all[#all + 1] = {operands = {x = x}, numpy = "x.cumsum(0, 'i2')", got = x:cumsum(1, {dtype = "i16"})}
  end
  for i, want in ipairs(python.evaluate(all)) do
    support.assert_equal({all[i].got.dtype, all[i].got:totable()}, {want.dtype, want:totable()})
  end
end)
