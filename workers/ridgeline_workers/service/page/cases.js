// The queue of cases, and one case's subjects side by side.

import { ask, may, outcomeOf, path } from "./api.js";
import {
  actions, attributesOf, button, confirmed, counted, element, fingerName, joined, link, localTime, row, turns, verdictIn,
} from "./dom.js";
import { pagedTable } from "./paging.js";
import { pictureOf } from "./subjects.js";
import { Viewer } from "./viewer.js";

const KINDS = { duplicate: "Shared fingers", own_prints: "Own prints disagree", poor_prints: "Poor prints" };
const MOST_SHOWN = 4; // subjects

export function casesDesk(desk, { openRecord }) {
  const [say, turn] = [verdictIn(desk.querySelector(".verdict"), "Choose a case"), turns()];
  const [record, viewer] = [desk.querySelector(".record"), new Viewer(desk.querySelector(".viewer"))];
  const rowsOf = (page) => page.cases.map((each) => row(link(`Case ${each.case}`, () => open(each.case)), named(each), KINDS[each.kind]));
  const refresh = pagedTable(desk.querySelector(".list"), "cases?state=open", ["Case", "Subjects", "Kind"], rowsOf, "No case is open.");

  function clear(...verdict) {
    record.hidden = true;
    viewer.clear();
    say(...verdict);
    return turn();
  }

  async function open(number) {
    const isLatest = clear("Loading…");
    try {
      const file = await ask("GET", `cases/${number}`);
      const sides = await Promise.all(file.subjects.slice(0, MOST_SHOWN).map(recordOf));
      if (isLatest()) show(file, sides);
    } catch (failure) {
      if (isLatest()) say("No case", failure.message, "problem");
    }
  }

  function show(file, sides) {
    const decided = file.state !== "open" && `Closed as ${file.state} by ${file.decided_by}`;
    say(`Case ${file.case}: ${named(file)}`, joined(KINDS[file.kind], file.score && `Score ${file.score}`, file.finding, decided, file.reason));
    const choices = !decided && may("decide") ? decisions(file) : [];
    record.replaceChildren(element("div", { className: "sides" }, ...sides.map(side)), actions(...choices));
    record.hidden = false;
    const alone = sides.flatMap(({ subject, prints }) => prints.map((each) => pictureOf(subject, each)));
    viewer.show("Prints", "", file.pairs.length ? file.pairs.map(pictureOfPair) : alone);
  }

  function side({ subject, prints }) {
    const dates = [...new Set(prints.map((each) => each.enrolled_at))].sort().map((each) => `Enrolled ${localTime(each)}`);
    const lines = [counted(prints.length, "print"), ...dates, ...attributesOf(prints)];
    return element("div", {}, element("h3", {}, link(subject, () => openRecord(subject))), ...lines.map((each) => element("p", {}, each)));
  }

  function decisions({ case: number, kind, subjects }) {
    const choice = (label, question, decision) => button(label, () => decide(number, question, decision));
    if (kind !== "duplicate") {
      return [
        choice("Accept the prints", "Close the case, with the prints accepted as this one person's.", { decision: "same" }),
        choice("Not accepted", "Close the case. It changes no print, so correct the record too.", { decision: "different" }),
      ];
    }
    const merges = subjects.length > 2 ? [] : subjects.map((keep, place) =>
      choice(`Same person: keep ${keep}`, `Merge ${subjects[1 - place]} into ${keep}.`, { decision: "same", keep }));
    return [...merges, choice("Different people", "Close the case, never to be raised again.", { decision: "different" })];
  }

  async function decide(number, question, decision) {
    const typed = await confirmed(question, "Decide", { reason: "Reason" });
    if (!typed) return;
    clear("Deciding…");
    const done = await ask("POST", `cases/${number}/decision`, { ...decision, ...typed }).catch((failure) => failure);
    if (done instanceof Error) say(`Case ${number}: ${outcomeOf(done)}`, done.message, "problem");
    else say(`Case ${number} is closed: ${done.state}`, question);
    refresh();
  }

  return { open, refresh, enter: refresh };
}

const named = ({ subjects }) =>
  subjects.slice(0, MOST_SHOWN).join(", ") + (subjects.length > MOST_SHOWN ? ` and ${subjects.length - MOST_SHOWN} more` : "");

async function recordOf(subject) {
  try {
    return await ask("GET", path`subjects/${subject}`);
  } catch (failure) {
    if (failure.status !== 404) throw failure;
    return { subject, prints: [] };
  }
}

function pictureOfPair({ subject, print_id: id, finger, other_subject: other, other_print_id: otherId, other_finger: otherFinger, score }) {
  return {
    label: `${fingerName(finger)}: ${score.toFixed(1)}`,
    caption: `Left: ${subject}, ${fingerName(finger)}. Right: ${other}, ${fingerName(otherFinger)}. Paired minutiae are green.`,
    fetch: () => ask("GET", path`subjects/${subject}/prints/${id}/picture?other_subject=${other}&other_print_id=${otherId}`),
  };
}
