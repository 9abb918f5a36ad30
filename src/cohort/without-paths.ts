import { sort } from "d3-array";
import { fileStem } from "../formats/input-file.ts";
import type { StudyJob } from "./cohort.ts";
import { nameOf } from "./file-tree.ts";

const literal = (text: string): string => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

/** A failure's message as the output folder may keep it: with an alias for each file, and without a stack trace. */
export function withoutPaths(message: string, job: StudyJob | undefined): string {
  const files = job?.files ?? [];
  const forms = files.flatMap(({ path, alias }) => {
    const name = nameOf(path);
    const isPrivate = alias !== name;
    return [
      { pattern: `${literal(path)}(?:/[^\\s:,]*[^\\s:,.])?`, alias },
      // Its companions, such as a header's data, share its stem.
      ...(isPrivate
        ? [{ pattern: `(?<![\\w-])(?:${literal(fileStem(name))}(?:\\.\\w+)+|${literal(name)})(?![\\w-])`, alias }]
        : []),
      { pattern: literal(path.slice(0, -name.length)), alias: "" },
    ];
  });
  const longestFirst = sort(
    forms,
    ({ alias }) => alias === "",
    ({ pattern }) => -pattern.length,
  );
  const text = message.replace(/\n\s+at .*/gs, "");
  if (forms.length === 0) return text;
  return text.replace(new RegExp(longestFirst.map(({ pattern }) => `(${pattern})`).join("|"), "g"), (_, ...groups) => {
    return longestFirst[groups.findIndex((group) => group !== undefined)].alias;
  });
}
