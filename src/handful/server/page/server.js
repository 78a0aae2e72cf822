// Talking to the server, and the model's state as it last gave it.

import { attempt, make } from "./dom.js";

export const model = {};
const watchers = [];
let edits = Promise.resolve();

export const watch = (watcher) => watchers.push(watcher);

export function show(state) {
  Object.assign(model, state);
  watchers.forEach((watcher) => watcher());
}

async function send(path, body, method = body === undefined ? "GET" : "POST") {
  const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("The server did not answer. Is it still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export const call = async (...request) => (await send(...request)).json();

/** Edit the model, after any edit that is under way. Gives true if it worked. */
export function edit(path, body) {
  const work = async () => (show(await call(path, body)), true);
  return (edits = edits.then(() => attempt("Learning…", work)));
}

/** Return `{name: value or values}` as a form. A file keeps the folder that it was dropped with. */
export function multipart(fields) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) {
      if (value instanceof File) form.append(name, value, value.place || value.name);
      else form.append(name, value);
    }
  }
  return form;
}

const address = async (path) => URL.createObjectURL(await (await send(path)).blob());
const pictures = new Map();

/** A picture from the server, which may ask for the token. An example's never changes. */
export function picture(kind, path, alt) {
  const found = pictures.get(path) ?? address(path);
  if (path.startsWith("examples/")) pictures.set(path, found);
  const image = make(`img${kind}`, { alt, title: alt });
  found.then((src) => (image.src = src), () => pictures.delete(path));
  return image;
}

export function download(path, name) {
  return attempt(`Preparing ${name}…`, async () => {
    make("a", { href: await address(path), download: name }).click();
  });
}
