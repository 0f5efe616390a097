-- Random numbers: an estimate of pi, a generator that is wound back, and a layer's first weights.
local args = gpu.args {n = 1000000, seed = 2024}
gpu.seed(args.seed)

local x, y = gpu.rand {args.n}, gpu.rand {args.n}
local inside = (x * x + y * y):lt(1):to("f32"):mean():item()
print(("pi is about %.3f"):format(4 * inside))

-- A generator's whole state is two integers, and it gives the same values on every device.
local dice = gpu.generator(args.seed)
local saved = dice:state()
local rolls = gpu.randint(1, 6, {10}, {generator = dice})
dice:set_state(saved)
local again = gpu.randint(1, 6, {10}, {generator = dice, device = "cpu"})
gpu.assert_close(again, rolls)
print("ten dice, twice over: " .. table.concat(rolls:totable(), " "))

local weights = gpu.init.kaiming_normal(gpu.empty {64, 32, 3, 3})
local std = math.sqrt(weights:var():item())
print(("weights have a standard deviation of %.4f; the aim is %.4f"):format(std, math.sqrt(2 / (32 * 3 * 3))))
