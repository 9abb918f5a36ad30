import { render } from "preact";
import { currentEngine } from "./state/tasks.ts";
import { App } from "./ui/App.tsx";
import { missingFeatures, Unsupported } from "./ui/Unsupported.tsx";

const missing = missingFeatures();
render(missing.length > 0 ? <Unsupported missing={missing} /> : <App />, document.body);
// The worker loads while the user looks for files.
if (missing.length === 0) currentEngine();
