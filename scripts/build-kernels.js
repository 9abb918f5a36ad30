// Compiles src/kernels/*.ts into one WebAssembly module, and writes it with the kernels' signatures and record
// layouts as a TypeScript file. The library then loads it the same way in Node and in a browser.
import { readdirSync, writeFileSync } from "node:fs";
import asc from "assemblyscript/asc";
import { RotateLoops } from "./rotate-loops.js";

const STATIC_DATA_PAGES = 16;
const MAXIMUM_PAGES = 65536;
const entries = readdirSync("src/kernels")
  .filter((name) => name.endsWith(".ts"))
  .map((name) => `src/kernels/${name}`);

const kernels = [];
const records = {};
const typeName = (node) => node.type.name.identifier.text;
const typescriptType = (type) => (type === "i32" || type === "u32" || type.startsWith("f") ? "number" : "Pointer");

class CollectDeclarations {
  afterParse(parser) {
    const exported = parser.sources
      .filter((source) => source.normalizedPath.startsWith("src/kernels/"))
      .flatMap((source) =>
        source.statements.map((node) => ({ node, isEntry: entries.includes(source.normalizedPath) })),
      )
      .filter(({ node }) => node.name && /^(@unmanaged\s+)?export /.test(node.range.toString()));
    for (const { node, isEntry } of exported) {
      if (node.signature && isEntry) {
        const parameters = node.signature.parameters.slice(2);
        const list = parameters.map((parameter) => `${parameter.name.text}: ${typescriptType(typeName(parameter))}`);
        kernels.push(`  ${node.name.text}: [${list.join(", ")}];`);
      } else if (node.members) {
        const fields = node.members.filter((member) => !member.signature);
        records[node.name.text] = Object.fromEntries(fields.map((field) => [field.name.text, typeName(field)]));
      }
    }
  }
}

let binary;
const { error, stderr } = await asc.main(
  [
    ...entries,
    ...["--outFile", "kernels.wasm", "-O3", "--noAssert", "--runtime", "stub", "--use", "abort="],
    // These warn of records and of vector helpers as WebAssembly exports, which they never become.
    ...["--disableWarning", "235", "--disableWarning", "112"],
    ...["--enable", "simd,threads", "--importMemory", "--noExportMemory", "--sharedMemory"],
    ...["--initialMemory", `${STATIC_DATA_PAGES}`, "--maximumMemory", `${MAXIMUM_PAGES}`],
  ],
  {
    transforms: [CollectDeclarations, RotateLoops],
    writeFile(_name, contents) {
      binary = contents;
    },
  },
);
process.stderr.write(stderr.toString());
if (error) process.exit(1);

writeFileSync(
  "src/compute/kernels.generated.ts",
  `// Written by scripts/build-kernels.js from src/kernels. Do not edit.
/** An array in shared memory, or its address. */
export type Pointer = ArrayBufferView<SharedArrayBuffer> | number;
export interface KernelArguments {
${kernels.join("\n")}
}
export const RECORD_FIELDS = ${JSON.stringify(records, null, 2)} as const;
export const STATIC_DATA_PAGES: number = ${STATIC_DATA_PAGES};
export const MAXIMUM_PAGES: number = ${MAXIMUM_PAGES};
export const KERNELS_BASE64: string = "${Buffer.from(binary).toString("base64")}";
`,
);
