--- What the catalogue's problems share. Like them, it uses only the public API.
local common = {}

--- The bytes in an element of the problem's dtype.
---@param p table
---@return integer
function common.size(p)
  return gpu.dtype_info(p.dtype).size
end

--- An output of the problem's dtype.
---@param p table
---@param shape integer[]
---@return gpu.Tensor
function common.empty(p, shape)
  return gpu.empty(shape, {dtype = p.dtype})
end

--- `t:to(dtype)`, but with no copy if it has that dtype.
---@param t gpu.Tensor
---@param dtype gpu.DType
---@return gpu.Tensor
function common.cast(t, dtype)
  return t.dtype == dtype and t or t:to(dtype)
end

--- A float tensor in f32 at least, so that a formula of several ops is rounded to 16 bits only once.
---@param t gpu.Tensor
---@return gpu.Tensor
function common.wide(t)
  return t.dtype == "f64" and t or common.cast(t, "f32")
end

--- A baseline that runs a reference's formula. Its results replace the outputs, which spares it a copy.
---@param formula fun(d: table, p: table): table<string, gpu.Tensor>
---@return fun(d: table, p: table)
function common.baseline(formula)
  return function(d, p)
    for name, result in pairs(formula(d, p)) do
      d[name] = common.cast(result, d[name].dtype)
    end
  end
end

--- `gpu.attention` of one batch.
---@param d table has q, k and v
---@param causal boolean
---@return gpu.Tensor
function common.attention(d, causal)
  return gpu.attention(d.q:unsqueeze(1), d.k:unsqueeze(1), d.v:unsqueeze(1), {causal = causal})[1]
end

--- The same by the fastest means: cuDNN takes only 16 bits, and two products beat the op's `reference`.
---@param d table
---@param p table
---@param causal boolean
---@return gpu.Tensor
function common.fastest_attention(d, p, causal)
  if common.size(p) == 2 then
    return common.attention(d, causal)
  end
  local scores = gpu.gemm(d.q, d.k:t(), {alpha = 1 / math.sqrt(p.channels)})
  if causal then
    local positions = gpu.arange(1, p.length, {dtype = "i32"})
    scores = gpu.where(positions:unsqueeze(2):ge(positions), scores, -math.huge)
  end
  return gpu.gemm(scores:softmax {out = scores}, d.v)
end

return common
