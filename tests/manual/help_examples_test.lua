-- The examples that `help` shows, all of which the reference holds.
require "blocks" {"docs/reference.md"}
