require "conv.tiles"("f64", require("gemm.cases").F64_TILES, {32, 64})
