// Files from a drop, a paste or a picker.

import { attempt, button, make } from "./dom.js";

const LITTER = /(^|\/)(\.|__macosx|thumbs\.db|desktop\.ini)/i;
const PICTURE = /\.(avif|bmp|gif|heic|heif|jfif|jpe?g?|pgm|png|ppm|tiff?|webp)$/i;
const BYTES_A_REQUEST = 16 * 2 ** 20;
const FILES_A_REQUEST = 200;

export const isPicture = (file) => PICTURE.test(file.name) || file.type.startsWith("image/");

/** Of a folder, its pictures, or else its text files, or else its tables. */
function usable(files) {
  const kept = files.filter((file) => !LITTER.test(file.place ?? ""));
  if (!kept.some((file) => file.place?.includes("/"))) return kept;
  const kinds = [PICTURE, /\.txt$/i, /\.(csv|tsv|xlsx|jsonl|parquet)$/i];
  const found = kinds.map((kind) => kept.filter((file) => kind.test(file.name))).find((some) => some.length);
  return (found ?? []).sort((a, b) => a.place.localeCompare(b.place));
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => entry.file(...settle));
    return [Object.assign(file, { place: entry.fullPath.slice(1) })];
  }
  const reader = entry.createReader();
  const files = [];
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const child of some) files.push(...(await filesUnder(child)));
  }
  return files;
}

function hand(files, take) {
  if ((files = usable(files)).length) return take(files);
  return attempt("", () => Promise.reject(new Error("There is no picture, text file or table in that.")));
}

/** Let files and folders be dropped on an element, or pasted within it. */
export function acceptFiles(element, take) {
  const lit = (is) => element.classList.toggle("over", is);
  element.ondragover = (event) => (event.preventDefault(), lit(true));
  element.ondragleave = () => lit(false);
  element.ondrop = async (event) => {
    lit(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    if (!items.length) return;
    event.preventDefault();
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? filesUnder(entry) : [item.getAsFile()];
    });
    hand((await Promise.all(found)).flat(), take);
  };
  element.onpaste = (event) => {
    // Cells copied from a spreadsheet come with a picture of themselves.
    if (!event.clipboardData.files.length || event.clipboardData.getData("text/plain")) return;
    event.preventDefault();
    hand([...event.clipboardData.files], take);
  };
  return element;
}

export function picker(kind, label, take, { folder = false, ...properties } = {}) {
  function pick() {
    const input = make("input", { type: "file", multiple: true, webkitdirectory: folder });
    const placed = (file) => Object.assign(file, { place: file.webkitRelativePath });
    input.onchange = () => hand([...input.files].map(placed), take);
    input.click();
  }
  return button(kind, label, pick, properties);
}

export function dropZone(saying, take) {
  const pickers = [picker("", "Choose files", take), picker("", "Choose a folder", take, { folder: true })];
  return acceptFiles(make("div.row.drop", {}, saying, make("div.row", {}, pickers)), take);
}

/** Split files into lots that each fit one request. */
export function lots(files) {
  const all = [];
  let bytes = Infinity;
  for (const file of files) {
    if ((bytes += file.size) > BYTES_A_REQUEST || all.at(-1).length === FILES_A_REQUEST) {
      all.push([]);
      bytes = file.size;
    }
    all.at(-1).push(file);
  }
  return all;
}
