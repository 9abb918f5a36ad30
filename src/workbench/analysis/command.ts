// The command line that repeats an analysis, in a POSIX shell.
import { quote } from "shlex";
import { type Analysis, type Input, SCAN_USE, USES } from "./analysis.ts";

/** A file that the page made, such as the outlines, and the option that takes it. */
export type MadeOptions = Record<string, string>;

/** An edited label map replaces the file that it began as. */
function givenInputs({ inputs, job }: Analysis, made: MadeOptions): Input[] {
  const given = inputs.filter(({ use }) => !(use in made));
  return given.toSorted((a, b) => Number(b.use === SCAN_USE[job]) - Number(a.use === SCAN_USE[job]));
}

/** `=` joins each option to its value, which may then begin with a minus sign. */
function commandWords(
  analysis: Analysis,
  made: MadeOptions,
  pathOf: (input: Input, order: number) => string,
): string[] {
  const { job, options } = analysis;
  const [scan, ...others] = givenInputs(analysis, made);
  return [
    `unspill ${job} quantify ${pathOf(scan, 0)}`,
    ...others.map((input, index) => `--${input.use}=${pathOf(input, index + 1)}`),
    ...Object.entries({ ...made, ...options }).map(([name, value]) =>
      value === true ? `--${name}` : `--${name}=${quote(value)}`,
    ),
    "--out=repeat",
  ];
}

/** With the files' names, for the screen only: a name may be the patient's. */
export function commandLine(analysis: Analysis, made: MadeOptions): string {
  return commandWords(analysis, made, ({ item }) => quote(item.shownPath.replace(/^-/, "./-"))).join(" ");
}

/** Takes the study's files as its arguments, so that it holds no path. */
export function commandScript(analysis: Analysis, made: MadeOptions): string {
  const usage = givenInputs(analysis, made).map(({ use }) => USES[use].title.toUpperCase().replaceAll(" ", "_"));
  return `#!/bin/sh
# Repeats the analysis into the folder "repeat". Run it in the folder that holds it.
[ $# -eq ${usage.length} ] || { echo "usage: sh repeat.sh ${usage.join(" ")}" >&2; exit 2; }
${commandWords(analysis, made, (_, order) => `"\${${order + 1}}"`).join(" \\\n  ")}
`;
}
