// Builds the workbench into one flat folder that any static server can hold.
import { join } from "node:path";
import { defineConfig } from "vite";
import { CONTENT_POLICY } from "./src/cli/workbench-headers.ts";

const contentPolicy = {
  name: "content-policy",
  transformIndexHtml: () => [
    { tag: "meta", attrs: { "http-equiv": "Content-Security-Policy", content: CONTENT_POLICY } },
  ],
};

/** dcmjs-codecs fetches its WebAssembly through `eval`, which the policy forbids. This bundles the file instead. */
const bundledCodecs = {
  name: "bundled-codecs",
  transform: {
    filter: { id: /dcmjs-codecs\.min\.js$/ },
    handler(code) {
      const call = 'eval("fetch(this.webAssemblyModulePathOrUrl || wasmFilename)")';
      if (!code.includes(call)) this.error("dcmjs-codecs no longer loads its WebAssembly in the expected way.");
      return code.replace(call, 'fetch(new URL("./dcmjs-native-codecs.wasm", import.meta.url))');
    },
  },
};

/** Vite would build the worker apart, which parses the library twice and leaves its licences out of the list. */
const workerEntry = {
  name: "worker-entry",
  resolveId: { filter: { id: /^virtual:worker-url$/ }, handler: (id) => `\0${id}` },
  load: {
    filter: { id: /virtual:worker-url$/ },
    handler() {
      const chunk = this.emitFile({ type: "chunk", id: join(import.meta.dirname, "src/workbench/engine/worker.ts") });
      return `export default import.meta.ROLLUP_FILE_URL_${chunk};`;
    },
  },
};

export default defineConfig({
  root: "src/workbench",
  base: "./",
  publicDir: false,
  logLevel: "warn",
  plugins: [contentPolicy, bundledCodecs, workerEntry],
  build: {
    outDir: "../../dist/workbench",
    emptyOutDir: true,
    assetsDir: "",
    target: "es2023",
    license: { fileName: "licences.md" },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 4000,
    // Preloading needs a document, which the worker lacks.
    modulePreload: false,
    rolldownOptions: { checks: { eval: false, ineffectiveDynamicImport: false, pluginTimings: false } },
  },
});
