require "conv.tiles"("f64", require("conv.cases").F64_TILES, {32, 64})
