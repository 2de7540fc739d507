// Puts the page together.

import { App } from "./app.js";
import { showCases } from "./cases.js";
import { enableControls } from "./controls.js";
import { showDiagnosis } from "./diagnosis.js";
import { enableEditing } from "./editor.js";
import { showEvidence } from "./evidence.js";
import { showInspector } from "./inspector.js";
import { enableSearch } from "./search.js";

const app = new App();
enableControls(app);
enableSearch(app);
showEvidence(app);
showDiagnosis(app);
showCases(app);
showInspector(app);
enableEditing(app);
app.load();
