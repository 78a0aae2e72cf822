// Two items side by side.

import { verdict } from "./answers.js";
import { attempt, byId, fill, form, gauge, make, percent, textBox } from "./dom.js";
import { acceptFiles, picker } from "./files.js";
import { call, model, multipart, watch } from "./server.js";

export function startVerifying() {
  const answer = make("div.stack", { ariaLive: "polite" });

  function side(name) {
    const own = { text: textBox(`The ${name} text`, 4), shown: make("div.stack") };
    function take([file]) {
      [own.file, own.text.value] = [file, ""];
      fill(own.shown, make("img.subject", { src: URL.createObjectURL(file), alt: file.name }));
      if (sides.every((each) => each.file)) compare();
    }
    own.text.oninput = () => ((own.file = null), fill(own.shown));
    own.choose = picker("", `Choose the ${name} picture`, take);
    own.element = acceptFiles(make("div.stack", {}, own.shown, own.text, own.choose), take);
    return own;
  }

  const compare = () => attempt("Comparing…", async () => {
    const [first, second] = sides.map((each) => each.file ?? each.text.value);
    fill(answer);
    if (typeof first !== typeof second) throw new Error("Give two texts, or two pictures.");
    const { same, similarity, confidence } = await (first instanceof File
      ? call("verify/files", multipart({ first, second }))
      : call("verify", { first, second }));
    const said = `similarity ${similarity.toFixed(2)}${confidence == null ? "" : `, ${percent(confidence)} sure`}`;
    fill(answer, same == null
      ? verdict("No verdict", `${said}. Teach it some identities.`, true)
      : verdict(same ? "The same" : "Different", said, !same), confidence && gauge(confidence));
  });

  const sides = ["first", "second"].map(side);
  fill(byId("try"), form(".stack", compare, make("div.sides", {}, sides.map((each) => each.element)),
    make("div.row", {}, make("button.main", {}, "Compare"))), answer);
  watch(() => sides.forEach(({ text, choose }) => {
    [text.hidden, choose.hidden] = [model.kind === "picture", model.kind === "text"];
  }));
}
