require "gallery.drivers" "saxpy"
