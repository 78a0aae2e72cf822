// Building the page. Children go in as nodes or as text, so nothing is ever read as markup.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** Make an element from "tag.class.class", its properties and its children. */
export function make(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

export function button(kind, label, onclick, properties = {}) {
  return make(`button${kind}`, { type: "button", onclick, ...properties }, label);
}

export function form(kind, submit, ...children) {
  const onsubmit = (event) => (event.preventDefault(), submit());
  return make(`form${kind}`, { onsubmit }, ...children);
}

/** A box in which Enter submits, and Shift with Enter starts a line. */
export function textBox(label, rows, properties = {}) {
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  return make("textarea", { ariaLabel: label, placeholder: label, rows, onkeydown, ...properties });
}

export function gauge(share, low, high) {
  const bar = (kind, from, to) => {
    const element = make(`div${kind}`);
    Object.assign(element.style, { left: percent(from), width: percent(to - from) });
    return element;
  };
  return make("div.gauge", { ariaHidden: "true" }, high && bar(".range", low, high), bar("", 0, share));
}

let doing = 0;

/** Do slow work, saying so meanwhile. A failure is shown, and gives undefined. */
export async function attempt(saying, work) {
  doing += 1;
  byId("problem").textContent = "";
  byId("status").textContent = saying;
  try {
    return await work();
  } catch (error) {
    byId("problem").textContent = error.message;
  } finally {
    if (!(doing -= 1)) byId("status").textContent = "";
  }
}
