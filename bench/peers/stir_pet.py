"""Times STIR on one ECAT HR+ frame: 3D projection, Fourier rebinning and Hann FBP. Prints the seconds as JSON."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = sys.argv[1]
# conda-forge's programs cannot find their own configuration.
for config in Path(sys.prefix).glob("share/STIR-*/config"):
    os.environ.setdefault("STIR_CONFIG_DIR", str(config))
# STIR logs to standard output, which must hold only the result.
result = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import numpy as np
import stir

MATRIX, PIXEL_MM, PLANES = 256, 1.01, 63
VIEWS, BINS, BIN_MM, SPAN, MAX_RING_DIFFERENCE = 144, 128, 2.25, 9, 22


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_program(name, parameters):
    Path("step.par").write_text(parameters)
    return timed(lambda: subprocess.run([Path(sys.executable).with_name(name), "step.par"], check=True))


def head_sized_cylinder(info):
    origin, shape = stir.FloatCartesianCoordinate3D(0, 0, 0), stir.IntCartesianCoordinate3D(PLANES, MATRIX, MATRIX)
    image = stir.FloatVoxelsOnCartesianGrid(info, BIN_MM / PIXEL_MM, origin, shape)
    y, x = (np.indices((MATRIX, MATRIX)) - MATRIX // 2) * PIXEL_MM
    image.fill(np.broadcast_to(np.hypot(x / 80, y / 100) < 1, (PLANES, MATRIX, MATRIX)).astype(np.float32).flat)
    return image


def project(info):
    image = head_sized_cylinder(info)
    exam = stir.ExamInfo(stir.ImagingModality(stir.ImagingModality.PT))
    image.set_exam_info(exam)
    sinogram = stir.ProjDataInMemory(exam, info)
    ray_tracing = stir.ForwardProjectorByBinUsingProjMatrixByBin(stir.ProjMatrixByBinUsingRayTracing())
    seconds = []
    for projector in stir.ForwardProjectorByBinParallelproj(), ray_tracing:
        projector.set_up(info, image)
        seconds.append(timed(lambda: projector.forward_project(sinogram, image)))
    sinogram.write_to_file("oblique.hs")
    return min(seconds)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    scanner = stir.Scanner.get_scanner_from_name("ECAT 962")
    # Half the detectors give the same views with no angular offset, which would turn off STIR's symmetries.
    scanner.set_num_detectors_per_ring(2 * VIEWS)
    scanner.set_intrinsic_azimuthal_tilt(0)
    scanner.set_up()
    geometry = stir.ProjDataInfo.construct_proj_data_info(scanner, SPAN, MAX_RING_DIFFERENCE, VIEWS, BINS, True)
    projection = project(geometry)
    rebinning = run_program(
        "rebin_projdata",
        """Rebin projdata Parameters :=
        rebinning type := FORE
        FORE Parameters :=
        input file := oblique.hs
        output filename prefix := direct
        Smallest angular frequency := 2
        Smallest transaxial frequency := 2
        Index for consistency := 2
        Delta max for small omega := 4
        End FORE Parameters :=
        END :=
        """,
    )
    backprojection = run_program(
        "FBP2D",
        f"""FBP2DParameters :=
        input file := direct.hs
        output filename prefix := image
        zoom := {BIN_MM / PIXEL_MM}
        xy output image size (in pixels) := {MATRIX - 1}
        alpha parameter for ramp filter := 0.5
        END :=
        """,
    )
    json.dump({"projection": projection, "reconstruction": rebinning + backprojection}, result)
    result.flush()
