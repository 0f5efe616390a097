--- gpu.reference: for each op, the exact answer and the error that a correct implementation may have.
local conv = require "gpu.reference.conv"
local derive = require "gpu.reference.derive"
local products = require "gpu.reference.products"
local random = require "gpu.reference.random"
local reduce = require "gpu.reference.reduce"
local tables = require "gpu.tables"

return tables.merge(conv, products, random, reduce, {of = derive.of})
