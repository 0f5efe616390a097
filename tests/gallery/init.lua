--- The gallery: problems, each with right kernels and with planted faults. This lists their names, and
--- `require("gallery." .. name)` gives {problem =, right = {entries}, faults = {entries}}. An entry has:
---
---     name
---     make         compiles new kernels, and returns a candidate that has never been called
---     problem      a variant of the problem, if the entry needs one
---
--- A fault also has:
---
---     kind         what every driver must call it
---     emulated     its kind on the emulator, if that can say more
---     operand      the tensor that conformance must name, if any
---     awkward      it does not show at the timed size, so only conformance can meet it
---     timed_only   it shows at the timed size alone
---
--- Races get variants with no small sizes: a few threads may lose the same way each time, and are then just
--- wrong.
return {
  "attention",
  "gelu",
  "gemm",
  "histogram",
  "layer_norm",
  "relu",
  "row_max",
  "saxpy",
  "scan",
  "softmax",
  "sum",
  "twice",
}
