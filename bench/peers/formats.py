"""Times one piece of file work in another program: formats.py JOB INPUT [OUTPUT]. Prints {"seconds": ...}.

Imports are timed too, as the command's own start is.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path


def survey(values):
    return values.min(), values.max(), values.mean()


def read_series(folder):
    """Slices in order and scaled, one volume at a time."""
    import numpy as np
    import pydicom

    volumes = {}
    for path in Path(folder).iterdir():
        dataset = pydicom.dcmread(path)
        volumes.setdefault(dataset.AcquisitionTime, []).append(dataset)
    for slices in volumes.values():
        slices.sort(key=lambda dataset: dataset.ImagePositionPatient[2])
        volume = np.empty((len(slices), slices[0].Rows, slices[0].Columns), np.float32)
        for plane, dataset in zip(volume, slices):
            np.multiply(dataset.pixel_array, np.float32(dataset.RescaleSlope), out=plane)
            plane += np.float32(dataset.RescaleIntercept)
        survey(volume)


def write_series(path, folder, template):
    """Each slice in 16 bits, under the header of the file `template`."""
    import nibabel
    import numpy as np
    import pydicom

    image, dataset = nibabel.load(path), pydicom.dcmread(template)
    os.mkdir(folder)
    planes = np.asanyarray(image.dataobj).T.reshape(-1, dataset.Rows, dataset.Columns)
    for index, plane in enumerate(planes):
        if plane.dtype != np.int16:
            slope = float(np.abs(plane).max()) / 32767 or 1
            dataset.RescaleSlope, plane = f"{slope:.9g}", np.rint(plane / slope).astype(np.int16)
        dataset.SOPInstanceUID, dataset.InstanceNumber = pydicom.uid.generate_uid(), index + 1
        dataset.ImagePositionPatient, dataset.PixelData = [0, 0, index % image.shape[2]], plane.tobytes()
        dataset.save_as(f"{folder}/{index}.dcm", enforce_file_format=True)


def read_seg(path):
    import pydicom

    dataset = pydicom.dcmread(path)
    for frame in dataset.PerFrameFunctionalGroupsSequence:
        frame.PlanePositionSequence[0].ImagePositionPatient
        frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber
    return dataset.pixel_array


def read_rtstruct(path):
    import numpy as np
    import pydicom

    outlines = pydicom.dcmread(path).ROIContourSequence
    return [np.array(contour.ContourData) for outline in outlines for contour in outline.ContourSequence]


def read_nifti(path):
    import nibabel
    import numpy as np

    survey(np.asanyarray(nibabel.load(path).dataobj))


def copy_nifti(path, out):
    import nibabel
    import numpy as np

    image = nibabel.load(path)
    nibabel.save(nibabel.Nifti1Image(np.asanyarray(image.dataobj), image.affine), out)


def read_nrrd(path):
    import nrrd

    survey(nrrd.read(path)[0])


def dcm2niix(folder, out):
    """Compresses at its fastest level, with pigz where that is installed."""
    program = shutil.which("dcm2niix", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not program:
        sys.exit("dcm2niix is not installed")
    options = ["-1", "-z", "y"] if out.endswith(".gz") else ["-z", "n"]
    subprocess.run([program, *options, "-o", Path(out).parent, folder], check=True, capture_output=True)


start = time.perf_counter()
globals()[sys.argv[1]](*sys.argv[2:])
print(json.dumps({"seconds": time.perf_counter() - start}))
