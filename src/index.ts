export { smoothVolume } from "./compute/smooth.ts";
export { averageOnto } from "./core/average.ts";
export type { BloodSamples } from "./core/blood.ts";
export { BUILT_IN_CAMERAS, builtInCamera } from "./core/built-in-cameras.ts";
export type { Camera, Collimator } from "./core/camera.ts";
export type { Curve } from "./core/curve.ts";
export type { DynamicScan, DynamicScanOptions, FrameHints, FrameTimes } from "./core/dynamic-scan.ts";
export { InputError } from "./core/errors.ts";
export { type Affine, centredGrid, type Grid, type Vec3, type Volume, type VoxelArray } from "./core/grid.ts";
export type { KineticModel } from "./core/kinetic-models.ts";
export type { RunOptions } from "./core/progress.ts";
export type { EnergyWindow, ProjectionGeometry, ProjectionScan } from "./core/projections.ts";
export type { RegionCurves } from "./core/region-curves.ts";
export { type Provenance, type ResultsHeader, VERSION } from "./core/results.ts";
export type { ReadAnyOptions } from "./formats/any-file.ts";
export type { ReadBloodOptions } from "./formats/blood-table.ts";
export { readBlood } from "./formats/blood-table.ts";
export { checkCamera, readCamera } from "./formats/camera-file.ts";
export type { Conversion } from "./formats/convert.ts";
export { convertFile } from "./formats/convert.ts";
export type { CurveTable, TableSummary } from "./formats/curve-table.ts";
export { encodeBidsTable, readCurveTable, summariseTable } from "./formats/curve-table.ts";
export { openDynamicPet } from "./formats/dynamic-pet.ts";
export { requireSameFrame } from "./formats/frame-of-reference.ts";
export { type FileRole, type IdentifiedFile, identifyFiles } from "./formats/identify.ts";
export type { ImageFacts, PatientImage, PetScan } from "./formats/image-facts.ts";
export { describeFile, type FileInfo } from "./formats/info.ts";
export {
  gatherFiles,
  type InputFile,
  memoryFile,
  memoryFolder,
  type OutputFiles,
  type StreamedFiles,
} from "./formats/input-file.ts";
export { encodeInterfileProjections } from "./formats/interfile/write-projections.ts";
export { readLabelNames } from "./formats/label-names.ts";
export { type Labels, readLabels, readMask } from "./formats/labels.ts";
export type { NiftiImage } from "./formats/nifti.ts";
export { encodeNifti, encodeNiftiGz, openNifti } from "./formats/nifti.ts";
export { readProjectionBeds, readProjections } from "./formats/projections.ts";
export { readRegionCurves } from "./formats/region-table.ts";
export { readStudyCt, readStudyLabels } from "./formats/study-folder.ts";
export type { TableUnits } from "./formats/table-units.ts";
export { readTimePoint, type TimePoint } from "./formats/time-point.ts";
export { readVolume } from "./formats/volume.ts";
export { type Compressor, encodeImage } from "./formats/write-image.ts";
export type { BloodOptions } from "./pet/kinetics/blood-input.ts";
export { arterialInput, mergeBlood } from "./pet/kinetics/blood-input.ts";
export type { TissueCurveOptions } from "./pet/kinetics/compartments.ts";
export { type BloodInput, type RateConstants, tissueCurve } from "./pet/kinetics/compartments.ts";
export type { CurveFit, Estimates, FitOptions } from "./pet/kinetics/estimates.ts";
export { fitCurve } from "./pet/kinetics/fit-curve.ts";
export { type FitRegionsOptions, fitRegions, type KineticResults } from "./pet/kinetics/fit-regions.ts";
export { type KineticMaps, kineticMaps, type MapOptions } from "./pet/kinetics/maps.ts";
export type { MotionOptions, SteadiedScan } from "./pet/motion/correct.ts";
export { correctMotion, type HeadMotion } from "./pet/motion/correct.ts";
export { type QuantifyPetOptions, quantifyPet } from "./pet/quantify.ts";
export type { PetQuantification, PetResults, RegionResult } from "./pet/results.ts";
export type { ForegroundOptions } from "./pet/segmentation/foreground.ts";
export { type DynamicImage, extractForeground, type Foreground } from "./pet/segmentation/foreground.ts";
export { segmentKmeans } from "./pet/segmentation/kmeans.ts";
export { type LmaSegmentation, segmentLma } from "./pet/segmentation/lma.ts";
export type { ClusterOptions } from "./pet/segmentation/restarts.ts";
export { segmentSca } from "./pet/segmentation/sca.ts";
export type { PetSettings } from "./pet/settings.ts";
export type { HeadMovement, PetSimulationOptions, PetSimulationSettings } from "./pet/simulation/options.ts";
export { type PetStudy, type PetTruth, simulatePetStudy } from "./pet/simulation/simulate.ts";
export { encodePetStudy, type PetEncodingOptions, simulatePet } from "./pet/simulation/study-files.ts";
export type { Sphere } from "./phantoms/sphere.ts";
export { kineticsFiles } from "./report/kinetics.ts";
export { petFiles } from "./report/pet-files.ts";
export { spectResultFiles } from "./report/spect-report.ts";
export { timeCourseFiles } from "./report/time-course-report.ts";
export { openSpectBeds, quantifySpectBeds, reconstructSpectBeds } from "./spect/beds.ts";
export type { SpectUnit } from "./spect/calibration.ts";
export type { DrawingOptions } from "./spect/drawing/draw.ts";
export { type Drawing, openDrawing } from "./spect/drawing/draw.ts";
export type { Edit } from "./spect/drawing/edits.ts";
export type { SceneOptions, WindowCounts } from "./spect/monte-carlo/scene.ts";
export { simulatedSensitivity, type TransportOptions, transportPhotons } from "./spect/monte-carlo/transport.ts";
export type { LabelMap, Lesion } from "./spect/outlines.ts";
export { labelOutlines, type Outlines, sphereOutlines } from "./spect/outlines.ts";
export { outlinePoints, type PointOptions, type PointOutlines } from "./spect/point/outline-points.ts";
export {
  openSpectAnalysis,
  type QuantifyOptions,
  quantifySpect,
  type SpectAnalysis,
  type SpectQuantification,
} from "./spect/quantify.ts";
export type { ReconstructSettings } from "./spect/reconstruct.ts";
export { reconstructSpect, type SpectImage } from "./spect/reconstruct.ts";
export type { LesionResult, QuantifySettings, SpectResults, TissueResult } from "./spect/results.ts";
export { type Assay, type CameraCalibration, calibrateCamera } from "./spect/sensitivity.ts";
export { type SimulatedSpect, type SimulateOptions, simulateSpect } from "./spect/simulate.ts";
export { simulatedSpectFiles } from "./spect/simulate-files.ts";
export { type StatedFacts, withStatedFacts } from "./spect/stated-facts.ts";
export type { Attenuation, FitChoices, ReconstructOptions, ScatterMethod, SpectStudy } from "./spect/study.ts";
export {
  fitTimeCourse,
  type LesionTimeCourse,
  type TimeCourseOptions,
  type TimeCourseResults,
} from "./spect/time-course/time-course.ts";
export type { CheckpointStore } from "./studies/checkpoints.ts";
export { reproductionFiles } from "./studies/report.ts";
export { type Paper, reproducePaper } from "./studies/reproduce.ts";
export type { ReproduceOptions, Reproduction } from "./studies/run-study.ts";
