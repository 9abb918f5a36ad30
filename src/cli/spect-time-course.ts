import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { InputError } from "../core/errors.ts";
import { readTimePoint } from "../formats/time-point.ts";
import { timeCourseFiles, timeCourseTable } from "../report/time-course-report.ts";
import { fitTimeCourse, type TimeCourseOptions } from "../spect/time-course/time-course.ts";
import { Inputs } from "./inputs.ts";
import { writeResults } from "./results-folder.ts";
import { printLine, printTable, printWarnings } from "./terminal.ts";

interface TimeCourseArguments extends TimeCourseOptions {
  out: string;
  repeatability?: number;
  calibrationError?: number;
}

export async function runTimeCourse(paths: string[], stated: TimeCourseArguments): Promise<void> {
  const inputs = new Inputs();
  const timePoints = [];
  for (const [index, path] of paths.entries()) {
    const status = await stat(path).catch(() => undefined);
    const filePath = status?.isDirectory() ? join(path, "results.json") : path;
    if (inputs.roles.has(resolve(filePath))) throw new InputError(`${path} is given twice.`);
    const file = await inputs.open(filePath, `time point ${index + 1}`);
    timePoints.push(await readTimePoint({ ...file, name: filePath }));
  }
  const results = fitTimeCourse(timePoints, {
    ...stated,
    repeatabilityPercent: stated.repeatability,
    calibrationErrorPercent: stated.calibrationError,
  });
  results.provenance.inputs = await inputs.checksums();
  await writeResults(stated.out, "spect time-course", timeCourseFiles(results), inputs);
  const { columns, rows } = timeCourseTable(results);
  printTable(columns, rows);
  printWarnings(results.warnings);
  printLine(`Report: ${join(stated.out, "report.html")}`);
}
