// Building the page's parts. Text from users or from the server only ever becomes text nodes.

const DIGITS = ["thumb", "index", "middle", "ring", "little"];
const FINGERS = ["unknown finger", ...["right", "left"].flatMap((hand) => DIGITS.map((digit) => `${hand} ${digit}`))];
const SLAPS = { 13: "right slap", 14: "left slap", 15: "both thumbs" };

export const fingerName = (position) => FINGERS[position];
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const joined = (...remarks) => remarks.flat().filter(Boolean).join(" · ");
export const localTime = (moment) => new Date(moment).toLocaleString();
export const attributesOf = (prints) =>
  [...new Set(prints.flatMap((each) => Object.entries(each.attributes).map((pair) => pair.join("="))))];

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, className = "") => element("button", { type: "button", className, onclick }, label);
export const link = (label, onclick) => button(label, onclick, "link");
export const row = (...cells) => element("tr", {}, ...cells.map((each) => element("td", {}, each)));
export const actions = (...buttons) => element("div", { className: "actions" }, ...buttons);

export function table(header, rows) {
  const head = element("tr", {}, ...header.map((each) => element("th", {}, each)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
}

export function highlight(chosen) {
  for (const each of chosen.parentNode.children) each.classList.toggle("shown", each === chosen);
}

export function fingerChoice(label, position, withSlaps) {
  const names = Object.entries({ ...FINGERS, ...(withSlaps && { 0: "automatic", ...SLAPS }) });
  const options = names.map(([value, name]) => element("option", { value, selected: Number(value) === position }, name));
  return element("select", { ariaLabel: label }, ...options);
}

// A heading with a remark under it. Returns the function that sets them.
export function verdictIn(box, first = "") {
  const [heading, remark] = [element("h2", { role: "status" }, first), element("p", {})];
  box.append(heading, remark);
  return (text, more = "", className = "") => {
    Object.assign(heading, { textContent: text, className });
    remark.textContent = more;
  };
}

// Gives turns. Each is a function that says whether it is still the latest, so that a late answer can be dropped.
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}

// Asks before something is changed. Resolves to the values typed for these fields, or to null if it is cancelled.
export function confirmed(question, action, fields) {
  const inputs = Object.entries(fields).map(([name, label]) =>
    element("label", {}, label, element("input", { name, required: true, autocomplete: "off" })));
  const buttons = actions(element("button", { value: "yes" }, action), button("Cancel", () => dialog.close()));
  const form = element("form", { method: "dialog" }, element("p", {}, question), ...inputs, buttons);
  const dialog = document.body.appendChild(element("dialog", {}, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue === "yes" ? Object.fromEntries(new FormData(form)) : null);
      dialog.remove();
    };
  });
}
