require "gallery.drivers" "relu"
