require "check.impls"("conv2d")
