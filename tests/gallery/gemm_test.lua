require "gallery.drivers" "gemm"
