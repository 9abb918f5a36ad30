"""Times pydicom reading and scaling every slice in a folder. Prints {"seconds": ...}."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pydicom

start = time.perf_counter()
for path in Path(sys.argv[1]).iterdir():
    dataset = pydicom.dcmread(path)
    values = dataset.pixel_array * np.float32(dataset.RescaleSlope)
    values.min(), values.max(), values.mean()
print(json.dumps({"seconds": time.perf_counter() - start}))
