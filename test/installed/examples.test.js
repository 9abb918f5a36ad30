// The examples in the README and the manual. Those on simulated studies run; of the rest, what they name must exist.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import * as nodeLibrary from "../../dist/cli/node.js";
import { buildProgram } from "../../dist/cli/program.js";
import * as library from "../../dist/index.js";
import { COMMAND } from "../support/browser.js";
import { scratchFolder } from "../support/cli.js";

const PAGES = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith(".md"),
);
const FENCE = /^ *```(\w*)\n([\s\S]*?)^ *```/gm;
const OTHER_PROGRAMS = /snakemake|npm |scripts\/|--keep-going/i;
/** Prints the words of each call to unspill. No other program can be found, so nothing else runs. */
const RECORDER = `exec 3>&1 >/dev/null; PATH=/dev/null; command_not_found_handle() { :; }
unspill() { printf '%s\\0' "$@" >&3; printf '\\n' >&3; }`;

const folder = scratchFolder();
mkdirSync(join(folder, "node_modules"));
symlinkSync(resolve("."), join(folder, "node_modules/unspill"));
const runNode = (...words) => execFileSync(process.execPath, words, { cwd: folder, encoding: "utf8", stdio: "pipe" });

const everyCommand = (command) => [command, ...command.commands.flatMap(everyCommand)];
const OPTIONS = everyCommand(buildProgram()).flatMap(({ options }) => options.map(({ long }) => long));

/** With the shell's own quoting, loops and continued lines. */
function callsIn(script) {
  const printed = execFileSync("bash", ["-e", "-c", `${RECORDER}\n${script}`], { cwd: folder, encoding: "utf8" });
  return printed
    .split("\0\n")
    .filter(Boolean)
    .map((line) => line.split("\0"));
}

/** Throws what the command would, up to the start of its work. */
function parse(words) {
  const program = buildProgram();
  for (const command of everyCommand(program)) {
    command.configureOutput({ writeOut() {}, writeErr() {} });
    if (command.commands.length === 0) command.action(() => {});
  }
  try {
    program.parse(words, { from: "user" });
  } catch (error) {
    if (error.exitCode !== 0) throw new Error(`unspill ${words.join(" ")}: ${error.message}`);
  }
}

/** Pages that start alike share the work. */
const alreadyRun = new Set();

describe.each(PAGES)("%s", (name) => {
  const text = readFileSync(name, "utf8");
  const blocks = (language) =>
    [...text.matchAll(FENCE)].filter(([, own]) => own === language).map(([, , code]) => code);
  const calls = blocks("sh").flatMap(callsIn);

  test("names only commands, options and functions that exist", () => {
    calls.forEach(parse);
    const paragraphs = text.replace(FENCE, "").split("\n\n");
    const spans = paragraphs
      .filter((part) => !OTHER_PROGRAMS.test(part))
      .flatMap((part) => part.match(/`[^`]+`/g) ?? []);
    const named = spans.flatMap((span) => span.match(/(?<![\w-])--[a-z][\w-]*/g) ?? []);
    expect(named.filter((option) => ![...OPTIONS, "--help"].includes(option))).toEqual([]);
    for (const [, names, entry] of text.matchAll(/import \{([^}]*)\} from "unspill(\/node)?"/g)) {
      expect(Object.keys(entry ? nodeLibrary : library)).toEqual(
        expect.arrayContaining(names.match(/(?<!type )\b(?!type )\w+/g)),
      );
    }
  });

  const studies = calls.filter(([verb]) => verb === "simulate").map((words) => words[words.indexOf("--out") + 1]);
  const isRunnable = (words) => words[0] === "simulate" || words.some((word) => studies.includes(word.split("/")[0]));
  for (const words of calls.filter(isRunnable)) {
    const line = words.join(" ");
    if (alreadyRun.has(line)) continue;
    alreadyRun.add(line);
    test(`runs unspill ${line}`, () => expect(runNode(COMMAND, ...words)).not.toMatch(/NaN|undefined/));
  }

  const programs = blocks("js").filter((code) => name === "docs/library.md" || /^import .*simulate/.test(code));
  test.each(programs.map((code, index) => [index + 1, code]))("runs example %i", (_, code) => {
    const printed = runNode("--input-type=module", "--eval", code);
    expect(printed).toMatch(/\d\.\d/);
    expect(printed).not.toMatch(/NaN|undefined/);
  });

  if (name !== "docs/library.md") return;
  test("lists only entry points that exist", () => {
    const listed = text.split("## Entry points")[1].match(/(?<=`)\w+(?=`)/g);
    expect(Object.keys({ ...library, ...nodeLibrary })).toEqual(expect.arrayContaining(listed));
  });
});
