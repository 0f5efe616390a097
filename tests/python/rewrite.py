"""rewrite.py FOLDER: reads the files in FOLDER/ours, and writes what they held to FOLDER/theirs in several ways.

Each x.npy also gets x.json, with NumPy's own account of its dtype, shape and values.
"""
import json
import sys
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

ours, theirs = Path(sys.argv[1], "ours"), Path(sys.argv[1], "theirs")
theirs.mkdir()


def account(x):
    return {"dtype": x.dtype.name, "shape": x.shape, "values": x.ravel().tolist()}


for path in ours.glob("*.npy"):
    x = np.load(path)
    (theirs / path.with_suffix(".json").name).write_text(json.dumps(account(x)))
    variants = {
        "plain": (x, (1, 0)),
        "fortran": (x.copy(order="F"), (2, 0)),
        "big": (x.astype(x.dtype.newbyteorder(">")), (3, 0)),
    }
    for name, (array, version) in variants.items():
        with open(theirs / f"{path.stem}.{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)

with safetensors.safe_open(ours / "all.safetensors", "np") as file:
    tensors = {name: file.get_tensor(name) for name in file.keys()}
    safetensors.numpy.save_file(tensors, theirs / "all.safetensors", file.metadata())
(theirs / "all.json").write_text(json.dumps({name: account(x) for name, x in tensors.items()}))

# NumPy has no bf16, but that is the upper half of an f32.
((_, stored),) = safetensors.deserialize((ours / "bf16.safetensors").read_bytes())
assert stored["dtype"] == "BF16"
bits = np.frombuffer(stored["data"], "<u2").astype("<u4") << 16
np.save(theirs / "bf16.npy", bits.view("<f4").reshape(stored["shape"]))
