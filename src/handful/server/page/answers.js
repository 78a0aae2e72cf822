// One answer, the examples behind it, and the buttons that correct it.

import { exampleList } from "./classes.js";
import { button, form, gauge, make, percent } from "./dom.js";
import { model } from "./server.js";

const KEYS = 9;

export function verdict(said, aside, isUnknown = false) {
  return make(`p.verdict${isUnknown ? ".unknown" : ""}`, {}, said, " ", make("span.quiet", {}, aside));
}

function summary(result) {
  if (model.task === "estimate") {
    const [value, low, high] = [result.value, result.low, result.high].map((x) => x.toLocaleString([], { maximumSignificantDigits: 5 }));
    return [verdict(value, `${low} to ${high}, nine times in ten`)];
  }
  if (result.unknown) return [verdict(result.label ?? "Unknown", `nearest to ${result.best}`, true)];
  if (result.labels) {
    const chances = result.labels.filter((label) => result.scores[label]).map((label) => percent(result.scores[label]));
    return [verdict(result.labels.join(", ") || "No label", chances.join(", "))];
  }
  return [verdict(result.label, `${percent(result.confidence)} sure`), gauge(result.confidence)];
}

/** While there are few classes, each keeps its key. Of many, the likeliest are offered. */
function chooser(result, teach) {
  const names = Object.keys(model.classes);
  const byChance = (a, b) => (result.scores[b] ?? 0) - (result.scores[a] ?? 0);
  const offered = names.length > KEYS ? names.sort(byChance).slice(0, KEYS) : names;
  const chosen = new Set(result.labels);
  const choices = offered.map((name, at) => {
    const choice = button("", [make("kbd", { ariaHidden: "true" }, `${at + 1}`), name], () => {
      if (!model.multi_label) return teach([name]);
      choice.ariaPressed = !chosen.delete(name) && Boolean(chosen.add(name));
    });
    choice.dataset.key = at + 1;
    if (model.multi_label) choice.ariaPressed = chosen.has(name);
    return choice;
  });
  const other = make("input", { placeholder: "Another class", ariaLabel: "Another class", required: !model.multi_label });
  other.setAttribute("list", "names");
  const typed = () => teach([...(model.multi_label ? chosen : []), other.value.trim()].filter(Boolean));
  return make("div.stack.teaching", {},
    make("p.quiet", {}, "Teach it the right answer:"), make("div.row", {}, choices),
    form(".row", typed, other, make("button", {}, "Teach")));
}

/** `subject` shows the input. `teach` takes its labels. */
export function answerCard(result, subject, teach) {
  const isPicture = subject?.tagName === "IMG";
  const body = result.error ? [make("p.fault", {}, result.error)] : [
    ...summary(result),
    result.nearest.length && make("p.quiet", {}, "Most like these examples:"),
    result.nearest.length && exampleList(result.nearest),
    teach && model.task === "classify" && chooser(result, teach),
  ];
  const card = make("div.answer", { tabIndex: -1 }, isPicture && subject, make("div.stack", {}, !isPicture && subject, body));
  card.addEventListener("keydown", (event) => {
    if (!isShortcut(event) || !/^[1-9]$/.test(event.key)) return;
    card.querySelector(`[data-key="${event.key}"]`)?.click();
  });
  return card;
}

export function isShortcut(event) {
  return !(event.target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey || event.repeat);
}
