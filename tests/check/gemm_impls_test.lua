require "check.impls"("gemm")
