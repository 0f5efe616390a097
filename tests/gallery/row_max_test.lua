require "gallery.drivers" "row_max"
