--- Runs the ops along rows in one way, and checks them against bounds that are derived on the CPU.
local cases = {}

cases.NAMES = {"softmax", "log_softmax", "logsumexp", "layer_norm", "rms_norm", "cumsum", "cumprod"}

--- The op on x. Those that take no `w` or `b` ignore them.
function cases.call(name, x, w, b, opts)
  if name == "layer_norm" then
    return x:layer_norm(w, b, opts)
  end
  return name == "rms_norm" and x:rms_norm(w, opts) or x[name](x, opts)
end

--- Fills x with data that suit the op, and returns it. Products stay near 1 or -1.
function cases.fill(name, x)
  local noise = gpu.randn(x.shape)
  return x:copy(name == "cumprod" and gpu.where(noise:gt(2), -1, 1) + noise * 0.004 or noise * 2 + 0.25)
end

--- A view with this shape, in a poisoned buffer that has `gap` more elements before and after each last
--- dimension. Also the buffer.
function cases.inset(shape, dtype, gap)
  local padded = {table.unpack(shape)}
  padded[#padded] = padded[#padded] + 2 * gap
  local buffer = gpu.full(padded, 0 / 0, {dtype = dtype})
  return buffer:narrow(#shape, gap + 1, shape[#shape]), buffer
end

local function on_cpu(t)
  return t and t:to("cpu")
end

--- Checks the op, and returns its result. `opts` are the op's, and may have `w` and `b` too.
function cases.check(name, x, opts)
  local w, b = opts.w, opts.b
  local want = gpu.reference.of(cases.call, name, on_cpu(x), on_cpu(w), on_cpu(b), {dim = opts.dim})
  local got = cases.call(name, x, w, b, {dim = opts.dim, impl = opts.impl, out = opts.out})
  local ok, report = gpu.check(got:to("cpu"), want)
  assert(ok, ("%s of %s %s with strides %s along %s by %s: %s"):format(name, x.dtype,
    table.concat(x.shape, "x"), table.concat(x.strides, ", "), opts.dim, opts.impl, report))
  return got
end

--- The same on new data in x, with a `w` and a `b`.
function cases.check_random(name, x, opts)
  local dim = opts.dim or #x.shape
  local function vector() return name:find("norm") and gpu.randn({x.shape[dim]}, {dtype = x.dtype}) or nil end
  return cases.check(name, cases.fill(name, x),
    {dim = dim, impl = opts.impl, out = opts.out, w = vector(), b = vector()})
end

return cases
