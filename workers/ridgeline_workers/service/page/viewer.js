// Pictures of prints, one at a time, with a button for each.

import { ask, path } from "./api.js";
import { actions, button, element, fingerName, highlight, turns } from "./dom.js";
import { upload } from "./picker.js";

export class Viewer {
  #turn = turns();
  #url = "";

  constructor(box) {
    this.box = box;
  }

  clear() {
    this.#turn();
    this.box.replaceChildren();
    this.box.hidden = true;
  }

  // Each picture has a `label`, a `caption`, and a function to `fetch` it.
  show(title, note, pictures) {
    const figure = element("figure", {});
    const buttons = pictures.map((each) => button(each.label, (event) => this.#load(figure, each, event.target)));
    this.box.replaceChildren(element("h3", {}, title), element("p", {}, note), actions(...buttons), figure);
    this.box.hidden = false;
    this.#turn();
    buttons[0]?.click();
  }

  // The pairs that a candidate's score, or a claim's, rests on.
  showPairs(subject, { score, pairs }, chosen) {
    const note = `The score of ${score.toFixed(1)} combines the pairs below, less a charge for the other pairs that were tried.`;
    this.show(subject, pairs.length > 1 || pairs[0].score !== score ? note : "", pairs.map((pair) => {
      const files = chosen.files.filter(({ file }) => pair.probe_source.startsWith(file.name));
      const form = upload(files.length ? { ...chosen, files } : chosen);
      return {
        label: `${fingerName(pair.finger)}: ${pair.score.toFixed(1)}`,
        caption: `Left: ${pair.probe_source}. Right: ${subject}, ${fingerName(pair.finger)}. Paired minutiae are green.`,
        fetch: () => ask("POST", path`subjects/${subject}/prints/${pair.print_id}/compare`, form),
      };
    }));
  }

  async #load(figure, { caption, fetch }, pressed) {
    const isLatest = this.#turn();
    highlight(pressed);
    figure.replaceChildren(element("figcaption", {}, "Loading the picture…"));
    const answer = await fetch().catch((failure) => failure);
    if (!isLatest()) return;
    if (answer instanceof Error) return figure.replaceChildren(element("figcaption", {}, `No picture: ${answer.message}`));
    URL.revokeObjectURL(this.#url);
    const picture = element("img", { src: (this.#url = URL.createObjectURL(answer)), alt: caption });
    const frame = button(picture, () => frame.classList.toggle("enlarged"), "frame");
    figure.replaceChildren(frame, element("figcaption", {}, `${caption} Press the picture to enlarge it.`));
  }
}
