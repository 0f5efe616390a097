require "gallery.drivers" "sum"
