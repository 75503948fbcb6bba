// The desk for a subject's record, and for correcting it.

import { ask, may, outcomeOf, path } from "./api.js";
import {
  actions, attributesOf, button, confirmed, counted, element, fingerChoice, fingerName, joined, link, localTime, row,
  table, turns, verdictIn,
} from "./dom.js";
import { pagedTable } from "./paging.js";
import { Viewer } from "./viewer.js";

const WHY = { reason: "Reason" };

export function pictureOf(subject, { print_id: id, finger }) {
  const caption = `${subject}, ${fingerName(finger)}.`;
  return { label: fingerName(finger), caption, fetch: () => ask("GET", path`subjects/${subject}/prints/${id}/picture`) };
}

export function subjectsDesk(desk) {
  const [say, turn] = [verdictIn(desk.querySelector(".verdict"), "Whose record?"), turns()];
  const [form, record, viewer] = [desk.querySelector("form"), desk.querySelector(".record"), new Viewer(desk.querySelector(".viewer"))];
  const rowsOf = (page) => page.subjects.map(({ subject, prints, rejections }) =>
    row(link(subject, () => open(subject)), `${prints}`, `${rejections.length || ""}`));
  const refresh = pagedTable(desk.querySelector(".list"), "subjects?limit=20", ["Subject", "Prints", "Rejected"], rowsOf, "Nobody is enrolled.");

  // `outcome` is the verdict on a change that has just been asked for.
  async function open(subject, outcome = null) {
    const isLatest = turn();
    form.subject.value = subject;
    record.hidden = true;
    viewer.clear();
    say(...(outcome ?? ["Loading…"]));
    const held = await ask("GET", path`subjects/${subject}`).catch((failure) => failure);
    if (!isLatest()) return;
    if (held instanceof Error) return outcome || say("No record", held.message, "problem");
    if (!outcome) say(held.subject, joined(counted(held.prints.length, "print"), attributesOf(held.prints)));
    const encounters = [...Map.groupBy(held.prints, (each) => each.encounter)].flatMap((each) => encounter(held.subject, ...each));
    record.replaceChildren(...encounters, wholeSubject(held.subject));
    record.hidden = false;
    if (may("view")) viewer.show("Prints", "", held.prints.map((each) => pictureOf(held.subject, each)));
  }

  // Asks the operator, has `send` make the change with what they typed, and shows the record as it then is.
  async function change(subject, question, action, fields, send) {
    const typed = await confirmed(question, action, fields);
    if (!typed) return open(subject);
    say("Changing…");
    const done = await send(typed).catch((failure) => failure);
    const remark = joined(question, done.receipt && `Receipt ${done.receipt}`, done.cases?.length && `Case ${done.cases} was opened`);
    open(subject, done instanceof Error ? [outcomeOf(done), done.message, "problem"] : [`Done: ${subject}`, remark]);
    refresh();
  }

  const deleting = (subject, what, route) => () =>
    change(subject, `Delete ${what}.`, "Delete", WHY, ({ reason }) => ask("DELETE", route + path`?reason=${reason}`));

  function encounter(subject, name, prints) {
    const route = path`subjects/${subject}/encounters/${name}`;
    const move = () => change(subject, `Move the encounter ${name} to another id.`, "Move", { to: "To", ...WHY },
      (typed) => ask("POST", `${route}/move`, typed));
    const buttons = [button("Move encounter", move), button("Delete encounter", deleting(subject, `the encounter ${name}`, route))];
    return [
      element("h3", {}, `Encounter ${name}`),
      element("p", {}, joined(localTime(prints[0].enrolled_at), attributesOf(prints))),
      table(["Finger", "Class", "Quality", "Source", ""], prints.map((each) => printRow(subject, each))),
      actions(...(may("correct") ? buttons : [])),
    ];
  }

  function printRow(subject, { print_id: id, finger, pattern, quality, source }) {
    const [route, choice] = [path`subjects/${subject}/prints/${id}`, fingerChoice("Finger", finger, false)];
    choice.disabled = !may("correct");
    choice.onchange = () => change(subject, `Make the ${fingerName(finger)} the ${fingerName(choice.value)}.`, "Change", WHY,
      (typed) => ask("PATCH", route, { finger: choice.value, ...typed }));
    const remove = may("correct") && link("Delete", deleting(subject, `the ${fingerName(finger)}`, route));
    return row(choice, pattern.replace("_", " "), `${quality}`, source, remove);
  }

  function wholeSubject(subject) {
    const route = path`subjects/${subject}`;
    const merge = () => change(subject, `Merge another id into ${subject}.`, "Merge", { other: "The id that is to go", ...WHY },
      (typed) => ask("POST", `${route}/merge`, typed));
    const erase = () => change(subject, `Erase ${subject} from the prints, logs, cases and audit, for good.`, "Erase", {},
      () => ask("POST", `${route}/erase`));
    return actions(
      may("correct") && button("Merge another id", merge),
      may("correct") && button("Delete subject", deleting(subject, `all prints of ${subject}`, route)),
      may("erase") && button("Erase subject", erase),
    );
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    open(form.subject.value.trim());
  };
  return { open, refresh, enter: refresh };
}
