// Opens the workbench that suits the model's task.

import { startBatch } from "./batch.js";
import { startClasses } from "./classes.js";
import { attempt, byId } from "./dom.js";
import { call, download, edit, model, show, watch } from "./server.js";
import { startTagging } from "./tagging.js";
import { startTrying } from "./trying.js";
import { startVerifying } from "./verifying.js";

async function open() {
  const state = await call("model").catch((error) => {
    byId("unlock").hidden = error.status !== 401;
    if (error.status !== 401 || sessionStorage.token) throw error;
  });
  if (!state) return;
  Object.assign(model, state);
  [byId("unlock").hidden, document.querySelector("main").hidden] = [true, false];
  document.body.classList.toggle("read-only", !model.writable);
  byId("file").textContent = model.writable ? model.file : `${model.file}, read-only`;
  byId("batch-section").hidden = model.task === "verify";
  startClasses();
  ({ tag: startTagging, verify: startVerifying }[model.task] ?? startTrying)();
  show(state);
  if (model.writable && model.task !== "verify") await startBatch();
}

watch(() => {
  byId("undo").disabled = !model.can_undo;
  byId("download").disabled = !model.examples && !Object.keys(model.classes).length;
});
byId("undo").onclick = () => edit("undo", {});
byId("download").onclick = () => download("model/file", model.file);
byId("problem").onclick = (event) => event.target.replaceChildren();
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.trim();
  attempt("Opening…", open);
};
// A file dropped beside its target would take the page's place.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

if (location.hash.startsWith("#token=")) {
  sessionStorage.token = decodeURIComponent(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}
attempt("Opening…", open);
