// Trying texts, pictures or numbers on a classifier or a regressor.

import { answerCard } from "./answers.js";
import { attempt, byId, fill, form, make, textBox } from "./dom.js";
import { acceptFiles, isPicture, picker } from "./files.js";
import { call, edit, model, multipart, watch } from "./server.js";

const MOST_PICTURES = 12;

export function startTrying() {
  const answers = make("div.stack", { ariaLive: "polite" });
  const text = textBox("Type or paste a text", 2, { required: true });
  const numbers = model.features.map((name) => make("input", { name, type: "number", step: "any", required: true, ariaLabel: name, placeholder: name }));
  let asked = null;

  async function ask(question, isQuiet = false) {
    asked = question;
    const work = async () => {
      const cards = await question();
      const hadFocus = answers.contains(document.activeElement);
      if (asked !== question) return;
      fill(answers, cards);
      if (hadFocus) cards[0].focus();
    };
    await (isQuiet ? work().catch(() => fill(answers)) : attempt("Answering…", work));
  }

  function askTyped() {
    const item = numbers.length ? { row: Object.fromEntries(numbers.map((n) => [n.name, n.valueAsNumber])) } : { text: text.value };
    const teach = (labels) => edit("add", { examples: [{ ...item, labels }], replace: true });
    ask(async () => (await call(model.task, item)).results.map((result) => answerCard(result, null, teach)));
  }

  function askPictures(dropped) {
    const files = dropped.slice(0, MOST_PICTURES);
    ask(() => {
      if (!files.every(isPicture)) throw new Error("Drop pictures here. A table goes under “Work through a batch”.");
      return Promise.all(files.map(async (file) => {
        const [result] = (await call(`${model.task}/files`, multipart({ files: file }))).results;
        const subject = make("img.subject", { src: URL.createObjectURL(file), alt: file.name });
        const teach = (label) => edit("add/files", multipart({ files: file, label, replace: true }));
        return answerCard(result, subject, teach);
      }));
    });
  }

  const typing = form(".stack", askTyped, numbers.length ? make("div.row", {}, numbers) : text, make("div.row", {}, make("button.main", {}, "Try it")));
  const dropping = make("div.row.drop", {}, "Drop or paste pictures here.", picker("", "Choose pictures", askPictures));
  acceptFiles(fill(byId("try"), typing, dropping, answers), askPictures);
  watch(() => {
    typing.hidden = model.kind === "picture";
    dropping.hidden = ![null, "picture"].includes(model.kind);
    if (asked) ask(asked, true);
  });
}
