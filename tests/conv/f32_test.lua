require "conv.tiles"("f32", require("conv.cases").F32_TILES, {64, 64})
