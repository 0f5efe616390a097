require "gallery.drivers" "attention"
