--- The far end of a gpu.worker: answers calls on the channel until it is closed.
return require("gpu.worker.service").serve
