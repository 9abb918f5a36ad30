#!/usr/bin/env node
import { CommanderError } from "commander";
import { InputError } from "../core/errors.ts";
import { buildProgram } from "./program.ts";
import { clearProgress, printable } from "./terminal.ts";

// A reader that stops early, such as `head`, must not stop the work.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await buildProgram().parseAsync();
  clearProgress();
} catch (error) {
  clearProgress();
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if (error instanceof InputError) {
    console.error(`error: ${printable(error.message)}`);
    process.exitCode = 2;
  } else {
    console.error(error);
    process.exitCode = 1;
  }
}
