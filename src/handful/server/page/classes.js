// The classes with their examples, and the accuracy that they give.

import { button, byId, counted, fill, form, gauge, make, textBox } from "./dom.js";
import { acceptFiles, dropZone, lots, picker } from "./files.js";
import { call, edit, model, multipart, picture, watch } from "./server.js";

const NOUNS = { classify: "class", tag: "type", verify: "identity" };
const IMPORTS = {
  classify: "Or drop a labelled table, or a folder with a subfolder a class.",
  verify: "Drop a labelled table or a zip, of four identities or more.",
  tag: "Or drop a file of marked sentences.",
  estimate: "Drop a table with a column of values.",
};
const MOST_CARDS = 100;
const cards = new Map();
let shownEach = 6;
let turn = 0;

export function startClasses() {
  const [naming, name, noun] = [byId("new-class"), byId("class-name"), NOUNS[model.task]];
  naming.hidden = !["classify", "tag"].includes(model.task);
  name.placeholder = name.ariaLabel = `Name a ${noun}`;
  naming.querySelector("button").textContent = `Add ${noun}`;
  naming.onsubmit = (event) => {
    event.preventDefault();
    edit("add", { labels: [name.value] });
    name.value = "";
  };
  fill(byId("import"), dropZone(IMPORTS[model.task], importFiles));
  watch(refresh);
}

async function importFiles(files) {
  const classOf = (file) => file.place?.split("/").slice(1, -1)[0] ?? "";
  for (const [label, own] of Map.groupBy(files, classOf)) {
    if (!(await addFiles(own, label ? [label] : []))) return;
  }
}

async function addFiles(files, label) {
  for (const lot of lots(files)) {
    if (!(await edit("add/files", multipart({ files: lot, label })))) return false;
  }
  return true;
}

/** Where this is an example's own entry, `remove` is what its cross does. */
export function exampleList(examples, remove) {
  const isPictures = model.kind === "picture" && model.writable;
  const entry = ({ id, input, value }) => make("li", {},
    isPictures ? picture("", `examples/${id}/picture`, input) : make("span", {}, value == null ? input : `${input}: ${value}`),
    remove && button(".small", "✕", () => remove(id), { ariaLabel: `Remove ${input.slice(0, 80)}` }));
  return make(isPictures ? "ul.pictures" : "ul.texts", {}, examples.map(entry));
}

/** A card outlives edits, and so does whatever is being typed in it. */
function newCard(label) {
  const text = textBox(`Texts of “${label}”, one a line`, 1, { required: true });
  async function addTexts() {
    const typed = text.value;
    const examples = typed.split("\n").filter((line) => line.trim()).map((line) => ({ text: line, label }));
    text.value = "";
    if (!(await edit("add", { examples }))) text.value = typed + text.value;
  }
  const take = (files) => addFiles(files, [label]);
  const takesItems = model.writable && ["classify", "verify"].includes(model.task);
  const parts = { count: make("span.quiet"), list: make("div.stack") };
  parts.typing = form(".row", addTexts, text, make("button", { ariaLabel: `Add to ${label}` }, "Add"));
  parts.card = make("article.card", { ariaLabel: label },
    make("div.row", {}, make("h3", {}, label), parts.count,
      takesItems && picker(".small", "Add files", take, { ariaLabel: `Add files to ${label}` }),
      model.task !== "estimate" && button(".small.teaching", "Remove", () => edit("remove", { label }), { ariaLabel: `Remove ${label}` })),
    parts.list, takesItems && parts.typing);
  if (takesItems) acceptFiles(parts.card, take);
  return parts;
}

async function refresh() {
  const mine = (turn += 1);
  const classes = model.task === "estimate" ? { Examples: model.examples } : model.classes;
  const names = Object.keys(classes).slice(0, MOST_CARDS);
  fill(byId("names"), Object.keys(model.classes).map((value) => make("option", { value })));
  const examples = model.writable ? await call(`examples?each=${shownEach}`) : [];
  if (mine !== turn) return;

  for (const [name, { card }] of cards) {
    if (!names.includes(name)) card.remove(), cards.delete(name);
  }
  names.forEach((name, at) => {
    if (!cards.has(name)) cards.set(name, newCard(name));
    const { card, count, list, typing } = cards.get(name);
    const own = examples.filter((each) => model.task === "estimate" || each.labels.includes(name));
    const more = () => ((shownEach *= 10), refresh());
    count.textContent = classes[name] ? counted(classes[name], "example") : "by its name alone";
    typing.hidden = model.kind === "picture";
    fill(list, own.length && exampleList(own, (id) => edit("remove", { examples: [id] })),
      own.length < classes[name] && button(".small.teaching", "Show more", more));
    const there = byId("classes").children[at];
    if (there !== card) byId("classes").insertBefore(card, there ?? null);
  });

  const { summary, accuracy, low, high } = await call("accuracy").catch((e) => ({ summary: e.message }));
  const rest = Object.keys(classes).length - names.length;
  if (mine !== turn) return;
  fill(byId("accuracy"), make("p", {}, summary), accuracy != null && gauge(accuracy, low, high),
    rest && make("p.quiet", {}, `${rest.toLocaleString()} more are not shown below.`));
}
