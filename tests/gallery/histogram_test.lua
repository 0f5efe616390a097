require "gallery.drivers" "histogram"
