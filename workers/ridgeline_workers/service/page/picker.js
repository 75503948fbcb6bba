// Choosing one person's files, each with its finger. No choice is carried over to the next person.

import { element, fingerChoice, link } from "./dom.js";

export class Picker {
  #rows = [];
  #list = element("ul", { className: "files" });
  #dpi = element("input", { type: "number", min: 200, max: 4000, placeholder: "automatic" });

  // If it `gathers`, newly chosen files join the others, and otherwise they replace them.
  constructor(box, onchange, gathers = false) {
    Object.assign(this, { onchange, gathers });
    const input = element("input", { type: "file", multiple: true });
    input.onchange = () => {
      this.choose(input.files);
      input.value = "";
    };
    this.#dpi.onchange = onchange;
    const hint = element("span", {}, "or choose files: images, WSQ, ANSI/NIST or ISO records, all of one person");
    const drop = element("label", { className: "drop" }, element("strong", {}, "Drop in prints"), hint, input);
    box.append(drop, this.#list, element("label", { className: "dpi" }, "Resolution, dpi", this.#dpi));
  }

  get chosen() {
    return { files: this.#rows.map(({ file, finger }) => ({ file, finger: Number(finger.value) })), dpi: this.#dpi.value };
  }

  set chosen({ files, dpi }) {
    this.#rows = files.map(({ file, finger }) => ({ file, finger: fingerChoice(`Finger of ${file.name}`, finger, true) }));
    this.#dpi.value = files.length ? dpi : "";
    this.#list.replaceChildren(...this.#rows.map(({ file, finger }, place) => {
      finger.onchange = this.onchange;
      return element("li", {}, element("span", {}, file.name), finger, link("Remove", () => this.#remove(place)));
    }));
    this.onchange();
  }

  choose(files) {
    if (!files.length) return;
    const before = this.gathers ? this.chosen : NOTHING;
    this.chosen = { ...before, files: [...before.files, ...[...files].map((file) => ({ file, finger: 0 }))] };
  }

  #remove(place) {
    this.chosen = { ...this.chosen, files: this.chosen.files.toSpliced(place, 1) };
  }
}

export const NOTHING = { files: [], dpi: "" };

export function upload({ files, dpi }, fields = {}) {
  const form = new FormData();
  for (const { file, finger } of files) {
    form.append("image", file);
    form.append("finger", finger);
  }
  for (const [name, value] of Object.entries({ dpi, ...fields })) if (value) form.append(name, value);
  return form;
}
