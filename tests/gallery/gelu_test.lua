require "gallery.drivers" "gelu"
