require "gallery.drivers" "scan"
