require "gallery.drivers" "twice"
