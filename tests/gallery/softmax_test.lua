require "gallery.drivers" "softmax"
