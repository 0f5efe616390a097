--- Prints what is known of a function, an object's type or a name, with an example. A name may also be that
--- of a page of the manual, or any word to search for. With no argument, it lists all there is.
--- At the REPL this is the global `help`.
---
---     gpu.help(gpu.gemm)
---     gpu.help "sum"
---@param subject? any
return function(subject)
  -- Loaded late, since it reads the annotations of the whole library.
  print((require "gpu.help.answer"(subject)))
end
