import type { VNode } from "preact";

const HEADERS = "Cross-Origin-Opener-Policy: same-origin\nCross-Origin-Embedder-Policy: require-corp";

export function missingFeatures(): ("HTTPS" | "headers")[] {
  if (!isSecureContext) return ["HTTPS", "headers"];
  return crossOriginIsolated ? [] : ["headers"];
}

export function Unsupported({ missing }: { missing: ReturnType<typeof missingFeatures> }): VNode {
  return (
    <main class="start">
      <h1>The workbench cannot run from this server</h1>
      <p>It computes on several threads that share memory. Browsers allow that only on a cross-origin isolated page.</p>
      {missing.includes("HTTPS") && <p>This page was not served over HTTPS or from localhost, and must be.</p>}
      <p>The server must send these two headers with every file of the page:</p>
      <pre>{HEADERS}</pre>
      <p>
        Or run <code>unspill workbench</code> on this computer, which does.
      </p>
    </main>
  );
}
