"""archives.py FOLDER: writes FOLDER/arrays.safetensors again as .npz files, in each way that NumPy can."""
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy

folder = Path(sys.argv[1])
arrays = safetensors.numpy.load_file(folder / "arrays.safetensors")
arrays["matrix"] = np.asfortranarray(arrays["matrix"]).astype(">f4")

np.savez(folder / "stored.npz", **arrays)
np.savez_compressed(folder / "compressed.npz", **arrays)
np.savez_compressed(folder / "small.npz", matrix=arrays["matrix"], scalar=arrays["scalar"])
np.savez(folder / "mixed.npz", note="text", matrix=arrays["matrix"])
np.savez(folder / "none.npz")

zipfile.ZIP64_LIMIT = 16  # so that these members get the records that those of over 2 GiB do
np.savez_compressed(folder / "zip64.npz", **arrays)
