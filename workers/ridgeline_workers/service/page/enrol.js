// The desk that enrols. Each enrolment leaves the form for a card of its own, where its outcome stays.

import { ask, may, outcomeOf, path } from "./api.js";
import { actions, button, counted, element, joined, link, verdictIn } from "./dom.js";
import { NOTHING, Picker, upload } from "./picker.js";

const TRIES = 3;
const PAUSE = 1000; // milliseconds

export function enrolDesk(desk, navigation) {
  const form = desk.querySelector("form");
  const allowSending = () => (form.querySelector("button").disabled = !picker.chosen.files.length);
  const picker = new Picker(desk.querySelector(".picker"), allowSending, true);

  form.onsubmit = (event) => {
    event.preventDefault();
    const [subject, { chosen }] = [form.subject.value.trim(), picker];
    const putBack = () => {
      picker.chosen = chosen;
      form.subject.value = subject;
    };
    picker.chosen = NOTHING;
    form.reset();
    const enrolment = new Enrolment(subject, chosen, { ...navigation, putBack });
    desk.querySelector(".outcomes").prepend(enrolment.card);
    enrolment.card.scrollIntoView({ block: "nearest" });
    enrolment.begin();
  };
  return { picker };
}

class Enrolment {
  card = element("section", {});
  #say = verdictIn(this.card);
  #choices = this.card.appendChild(actions());
  #encounter = new Date().toISOString(); // The same in each try, so that exactly these prints can be taken back.
  #inDoubt = false; // whether an earlier try may have been saved

  constructor(subject, chosen, desk) {
    Object.assign(this, { subject, chosen, desk });
    this.card.append(element("p", {}, chosen.files.map(({ file }) => file.name).join(", ")));
  }

  // Prints join an id that is in use only if the operator says so.
  async begin() {
    this.#show(`Enrolling ${this.subject}…`);
    const held = await ask("GET", path`subjects/${this.subject}`).catch((failure) => failure);
    if (held.status === 404) return this.#send();
    if (held instanceof Error && held.status !== 403) return this.#failed(held, () => this.begin());
    const [heading, remark] = held.prints
      ? [`${this.subject} is enrolled already`, `That id has ${counted(held.prints.length, "print")}.`]
      : [`Enrol as ${this.subject}?`, "This token cannot see whether that id is in use."];
    const add = button(`Add to ${this.subject}`, () => this.#send());
    this.#show(heading, `${remark} Add these only if they are the same person's.`, "", add, this.#edit());
  }

  // Sending the same prints again changes nothing, so a try whose answer is lost is simply repeated.
  async #send(onDuplicate = "refuse", tries = TRIES) {
    this.#show(`Enrolling ${this.subject}…`);
    const form = upload(this.chosen, { encounter: this.#encounter, on_duplicate: onDuplicate });
    try {
      this.#done(await ask("POST", path`subjects/${this.subject}/prints`, form));
    } catch (failure) {
      this.#inDoubt ||= failure.leavesInDoubt;
      if (failure.status === 409) this.#refused(failure);
      else if (failure.leavesInDoubt && tries > 1) setTimeout(() => this.#send(onDuplicate, tries - 1), PAUSE);
      else this.#failed(failure, () => this.#send(onDuplicate));
    }
  }

  #done({ enrolled, already_enrolled: before, rejections, inconsistencies, cases }) {
    const [added, known] = this.#inDoubt ? [enrolled + before, 0] : [enrolled, before];
    const faults = [
      ...rejections.map((each) => `Rejected ${each.source}: ${each.reason}`),
      ...inconsistencies.map((each) => `Check this: ${each.reason}`),
    ];
    this.#show(
      `${added ? "Enrolled" : "Nothing new"}: ${this.subject}`,
      joined(counted(added, "print"), known && `${known} enrolled before`, faults),
      faults.length || cases.length ? "problem" : "match",
      link("Record", () => this.desk.openRecord(this.subject)),
      ...cases.map((number) => link(`Case ${number} was opened`, () => this.desk.openCase(number))),
      added && may("correct") && button("Undo", () => this.#undo()),
    );
  }

  #refused({ message, result }) {
    const others = result.candidates.map(({ subject, score }) =>
      link(`${subject}, score ${score.toFixed(1)}`, () => this.desk.openRecord(subject)));
    const anyway = button("Enrol anyway, and open a case", () => this.#send("allow"));
    this.#show(`Refused: ${this.subject}`, message, "problem", ...others, this.#edit(), anyway);
  }

  #failed(failure, again) {
    const heading = `${this.#inDoubt ? "Not known whether it is enrolled" : "Not enrolled"}: ${this.subject}`;
    const remark = joined(failure.message, this.#inDoubt && "Sending it again is safe.");
    this.#show(heading, remark, "problem", button("Send again", again), this.#edit());
  }

  async #undo() {
    this.#show(`Undoing ${this.subject}…`);
    try {
      const done = await ask("DELETE", path`subjects/${this.subject}/encounters/${this.#encounter}?reason=${"undone at the desk"}`);
      this.#show(`Undone: ${this.subject}`, `${counted(done.prints, "print")} deleted`, "", this.#edit());
    } catch (failure) {
      this.#show(`Undo: ${outcomeOf(failure)}`, failure.message, "problem", button("Undo", () => this.#undo()));
    }
  }

  #edit() {
    return button("Back to the form", () => {
      this.desk.putBack();
      if (!this.#inDoubt) this.card.remove();
    });
  }

  #show(heading, remark, className, ...choices) {
    this.#say(heading, remark, className);
    this.#choices.replaceChildren(...choices.filter(Boolean));
  }
}
