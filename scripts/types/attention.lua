---@meta

---@class gpu.native
local native = {}

--- "cudnn" needs a scale above 0. Its parameter `candidates` times that many plans, and keeps the fastest.
---@class gpu.AttentionOptions
---@field causal? boolean query i sees only the keys 1 to i
---@field scale? number multiplies the scores; one over the root of q's channels unless given
---@field out? gpu.Tensor where the result goes, with any strides; it must not overlap an operand
---@field impl? string|gpu.Impl one of `gpu.impls`, or what `gpu.impl` returns; "auto" unless given

--- Scaled dot-product attention, `softmax(scale * q * k') * v`, for each head of each batch. `k` and `v` may
--- have fewer heads than `q`, and then each serves a run of its heads.
---
---     local q, k, v = gpu.randn {1, 2, 3, 8}, gpu.randn {1, 2, 5, 8}, gpu.randn {1, 2, 5, 4}
---     print(gpu.attention(q, k, v, {causal = true}))
---@param q gpu.Tensor batch x head x query x channel, of f16, bf16, f32 or f64
---@param k gpu.Tensor batch x head x key x channel, of the same dtype
---@param v gpu.Tensor like `k`, with any number of channels
---@param opts? gpu.AttentionOptions
---@return gpu.Tensor out like `q`, with the channels of `v`
function native.attention(q, k, v, opts) end
