// The `unspill/node` entry point: files on disk, for library users in Node.

export { checkpointFolder } from "./checkpoint-folder.ts";
export { Inputs } from "./inputs.ts";
export { writeOutputs } from "./outputs.ts";
