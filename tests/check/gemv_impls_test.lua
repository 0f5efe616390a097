require "check.impls"("gemv")
