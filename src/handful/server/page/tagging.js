// Finding entities in a text, and marking them by selecting words.

import { isShortcut } from "./answers.js";
import { attempt, button, byId, fill, form, make, percent, textBox } from "./dom.js";
import { call, edit, model, watch } from "./server.js";

const LETTER = /[\p{L}\p{N}\p{M}]/u;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

// The server counts characters as code points, and so do these.
const lengthOf = (text) => [...text].length;

export function startTagging() {
  const box = textBox("Type or paste a text", 3, { required: true });
  const [view, types] = [make("p.marked", { tabIndex: -1 }), make("div.row")];
  let [letters, entities, selected] = [[], [], null];

  function show(text, found) {
    [letters, entities] = [[...text], found.toSorted((a, b) => a.start - b.start)];
    const between = (start, end) => letters.slice(start, end).join("");
    const pieces = entities.flatMap((entity, at) => [
      between(entities[at - 1]?.end ?? 0, entity.start), markFor(entity, between(entity.start, entity.end)),
    ]);
    fill(view, pieces, between(entities.at(-1)?.end ?? 0));
  }

  function markFor(entity, text) {
    const unmark = () => (show(letters.join(""), entities.filter((each) => each !== entity)), view.focus());
    const onkeydown = (event) => ["Enter", "Delete", "Backspace"].includes(event.key) && unmark();
    const like = entity.nearest?.[0] ? `Like “${entity.nearest[0].input}”. ` : "";
    const mark = make("mark", { tabIndex: 0, role: "button", title: `${like}Click to unmark.`, onkeydown }, text);
    mark.onclick = () => getSelection().isCollapsed && unmark();
    mark.dataset.label = entity.confidence ? `${entity.label} ${percent(entity.confidence)}` : entity.label;
    mark.style.setProperty("--hue", 150 + 137.5 * Object.keys(model.classes).indexOf(entity.label));
    return mark;
  }

  function noteSelection() {
    const range = getSelection().rangeCount && getSelection().getRangeAt(0);
    if (range && !range.collapsed && view.contains(range.commonAncestorContainer)) {
      const before = new Range();
      before.setStart(view, 0);
      before.setEnd(range.startContainer, range.startOffset);
      selected = [lengthOf(`${before}`), lengthOf(`${before}${range}`)];
    } else if (document.activeElement === box) {
      const [start, end] = [box.selectionStart, box.selectionEnd].map((at) => lengthOf(box.value.slice(0, at)));
      selected = start < end ? [start, end] : null;
    }
  }

  function mark(label) {
    if (!selected) return attempt("", () => Promise.reject(new Error("Select some words first.")));
    let [start, end] = selected;
    const joins = (at) => [at - 1, at].every((each) => LETTER.test(letters[each] ?? "") && !UNSPACED.test(letters[each]));
    while (start < end && !letters[start].trim()) start += 1;
    while (start < end && !letters[end - 1].trim()) end -= 1;
    if (start === end) return;
    while (joins(start)) start -= 1;
    while (joins(end)) end += 1;
    selected = null;
    show(letters.join(""), [...entities.filter((each) => each.end <= start || each.start >= end), { start, end, label }]);
  }

  const find = () => attempt("Tagging…", async () => {
    const [{ input, entities: found, error }] = (await call("tag", { text: box.value })).results;
    if (error) throw new Error(error);
    if (input === box.value) show(input, found);
  });
  const teach = () => {
    const spans = entities.map(({ start, end, label }) => ({ start, end, label }));
    edit("add", { examples: [{ text: letters.join(""), entities: spans }], replace: true });
  };

  box.oninput = () => ((selected = null), show(box.value, []));
  box.onselect = noteSelection;
  document.addEventListener("selectionchange", noteSelection);
  byId("try").addEventListener("keydown", (event) => {
    if (isShortcut(event) && /^[1-9]$/.test(event.key)) types.children[event.key - 1]?.click();
  });
  fill(byId("try"), form(".stack", find, box, make("div.row", {}, make("button.main", {}, "Find entities"))), view,
    make("div.stack.teaching", {}, make("p.quiet", {}, "Select words, here or in the box, and choose their type:"),
      types, make("div.row", {}, button(".main", "Teach this text", teach))));
  watch(() => fill(types, Object.keys(model.classes).map((label, at) =>
    button("", [at < 9 && make("kbd", { ariaHidden: "true" }, `${at + 1}`), label], () => mark(label)))));
}
