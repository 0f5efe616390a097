-- Three ways to get host data to a kernel, and how streams hide a copy behind compute.
local args = gpu.args {megabytes = 64, chunks = 8}

if gpu.device() == "cpu" then
  print("there is no GPU to transfer to")
  return
end

local n = 1024
local rows = args.megabytes * 256 // args.chunks * args.chunks -- of n floats
local pageable = gpu.rand({rows, n}, {device = "cpu"})
local pinned = gpu.empty({rows, n}, {pinned = true}):copy(pageable)
local x, mapped = pageable:to(gpu.device()), pinned:mapped()

-- The host's clock, because the host does part of a pageable copy itself.
print(gpu.race({
  pageable = function() return x:copy(pageable):max() end,
  pinned = function() return x:copy(pinned, {async = true}):max() end,
  zero_copy = function() return mapped:max() end,
}, {name = "read", baseline = "pageable", clock = "wall", bytes = 4 * x:numel(), expect = pageable:max()}))

local w, y = gpu.randn {n, n}, gpu.empty {rows, n}
local function upload_and_multiply(first, count)
  local part = x:narrow(1, first, count):copy(pinned:narrow(1, first, count), {async = true})
  gpu.gemm(part, w, {out = y:narrow(1, first, count)})
end

-- While one stream multiplies its chunk, the other copies the next.
local streams, chunk = {gpu.stream(), gpu.stream()}, rows // args.chunks
print(gpu.race({
  in_turn = function() upload_and_multiply(1, rows) end,
  overlapped = function()
    for i = 0, args.chunks - 1 do
      streams[i % 2 + 1]:run(upload_and_multiply, i * chunk + 1, chunk)
    end
  end,
}, {name = "upload and multiply", baseline = "in_turn", out = y, expect = gpu.reference.gemm(x, w)}))
