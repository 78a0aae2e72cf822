// A batch of unlabelled items: labelling the suggested ones, and downloading every answer.

import { answerCard, isShortcut } from "./answers.js";
import { attempt, button, byId, counted, fill, make } from "./dom.js";
import { dropZone, lots } from "./files.js";
import { call, download, edit, model, multipart, picture, watch } from "./server.js";

export async function startBatch() {
  const [bar, stage] = [make("div.stack"), make("div.stack", { tabIndex: -1 })];
  let [items, waiting, last] = [0, [], null];
  let afresh = true; // What an earlier visit was offered and left unlabelled comes round again.

  async function take(files) {
    await attempt("Reading…", async () => {
      for (const lot of lots(files)) showSize(await call("batch", multipart({ files: lot })));
      await advance(true);
    });
  }

  function showSize(size) {
    items = size.items;
    const clear = () => attempt("Clearing…", async () => {
      showSize(await call("batch", undefined, "DELETE"));
      [waiting, last] = [[], null];
      fill(stage);
    });
    fill(bar, items
      ? make("div.row", {}, make("h3", {}, counted(items, "item")),
        button("", "Download results", () => download("batch/results", "results.csv")), button("", "Clear", clear))
      : dropZone("Drop a folder or a table of unlabelled items.", take));
  }

  async function advance(takesFocus) {
    if (model.task !== "classify" || !items) return;
    if (!Object.keys(model.classes).length) return fill(stage, make("p.quiet", {}, "Name a class, and labelling can start."));
    if (!waiting.length) {
      fill(stage, make("p.quiet", {}, "Choosing what would teach the most…"));
      if (takesFocus) stage.focus();
      waiting = await call(`batch/suggestions?afresh=${afresh}`, {});
      afresh = false;
    }
    const card = waiting.length ? cardFor(waiting[0]) : make("p", {}, "There is nothing more to label.");
    const hasFocus = stage.contains(document.activeElement) || (takesFocus && document.activeElement === document.body);
    fill(stage, card, waiting.length && make("p.quiet", {}, "A number labels it, Enter takes the guess, S skips and U undoes."));
    if (hasFocus) (waiting.length ? card : stage).focus();
  }

  function cardFor(suggestion) {
    const { number, guess, is_picture } = suggestion;
    const subject = is_picture ? picture(".subject", `batch/${number}/picture`, guess.input) : make("p.subject", {}, guess.input);
    let isDone = false;
    async function settle(labels) {
      if (isDone) return;
      isDone = true;
      if (labels && !(await edit(`batch/${number}/label`, { labels }))) return (isDone = false);
      last = labels ? suggestion : last;
      waiting = waiting.filter((each) => each !== suggestion);
      await attempt("", () => advance(true));
    }
    const card = answerCard(guess, subject, settle);
    card.querySelector("form").append(button("", "Skip", () => settle(null)));
    card.addEventListener("keydown", (event) => {
      if (!isShortcut(event)) return;
      if (event.key.toLowerCase() === "s") settle(null);
      if (event.key !== "Enter" || event.target !== card) return;
      if (model.multi_label) card.querySelector("form").requestSubmit();
      else settle([guess.best]);
    });
    return card;
  }

  stage.addEventListener("keydown", async (event) => {
    if (!isShortcut(event) || event.key.toLowerCase() !== "u" || !last) return;
    const undone = last;
    last = null;
    if (await edit("undo", {})) (waiting = [undone, ...waiting]), advance(true);
  });
  fill(byId("batch"), bar, stage);
  showSize(await call("batch"));
  let hadClasses = false;
  const begin = () => {
    const hasClasses = Object.keys(model.classes).length > 0;
    if (hasClasses && !hadClasses && items) attempt("", () => advance(false));
    hadClasses = hasClasses;
  };
  watch(begin);
  begin();
}
