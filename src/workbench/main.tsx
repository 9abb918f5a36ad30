import { render } from "preact";
import { App } from "./ui/App.tsx";
import { missingFeatures, Unsupported } from "./ui/Unsupported.tsx";

const missing = missingFeatures();
render(missing.length > 0 ? <Unsupported missing={missing} /> : <App />, document.body);
