require "gallery.drivers" "layer_norm"
