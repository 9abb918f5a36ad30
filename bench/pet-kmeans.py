"""Times loading a dynamic scan with nibabel and clustering the head's early frames with scikit-learn."""

import json
import sys
import time

import nibabel
import numpy
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

path, threads = sys.argv[1], int(sys.argv[2])
start = time.perf_counter()
scan = nibabel.load(path).get_fdata(dtype=numpy.float32)
loaded = time.perf_counter()
# As in the paper, only the head is clustered. The first frame comes before the bolus.
late = scan[..., -4]
curves = scan[..., 1:6][late > 0.05 * late.max()]
with threadpool_limits(threads):
    KMeans(n_clusters=6, n_init=10, random_state=0).fit(curves)
print(json.dumps({"seconds": time.perf_counter() - start, "loadSeconds": loaded - start, "voxels": len(curves)}))
