// The two desks that ask about a person: whose fingers are these, and are they this subject's?

import { ask, path } from "./api.js";
import { element, fingerName, highlight, joined, link, row, table, turns, verdictIn } from "./dom.js";
import { Picker, upload } from "./picker.js";
import { Viewer } from "./viewer.js";

const agreement = ({ agree, disagree }) => `Fingers that agree: ${agree}; that disagree: ${disagree}`;

export function searchDesk(desk, { openRecord }) {
  const [say, turn] = [verdictIn(desk.querySelector(".verdict"), "Whose finger is this?"), turns()];
  const [viewer, list] = [new Viewer(desk.querySelector(".viewer")), desk.querySelector(".candidates")];
  const picker = new Picker(desk.querySelector(".picker"), search);

  async function search() {
    const [isLatest, { chosen }] = [turn(), picker];
    viewer.clear();
    list.replaceChildren();
    if (!chosen.files.length) return say("Whose finger is this?");
    say("Searching…");
    try {
      const found = await ask("POST", "identify", upload(chosen));
      if (isLatest()) show(found, chosen);
    } catch (failure) {
      if (isLatest()) say("Not searched", failure.message, "problem");
    }
  }

  function show(found, chosen) {
    const reaches = (candidate) => candidate.score >= found.threshold;
    const [verdict, remark] = describe(found, found.candidates.filter(reaches));
    const rows = found.candidates.map((candidate) => {
      const { subject, score, match } = candidate;
      const choose = () => {
        highlight(made);
        viewer.showPairs(subject, candidate, chosen);
        if (match || found.status === "no_match" || candidate === found.candidates[0]) say(verdict, remark, found.status);
        else say(`Not a match: ${subject}`, joined(reaches(candidate) && agreement(candidate), `The search says: ${verdict}`));
      };
      const matches = match ? "yes" : reaches(candidate) ? "conflict" : "no";
      const made = row(link(subject, choose), score.toFixed(1), matches, link("Record", () => openRecord(subject)));
      return Object.assign(made, { className: match ? "match" : "" });
    });
    say(verdict, remark, found.status);
    if (rows.length) list.append(table(["Candidate", "Score", "Match", ""], rows));
    list.querySelector("button")?.click();
  }

  offerSamples(desk.querySelector("#samples"), picker);
  return { picker, refresh: search };
}

function describe(found, reaching) {
  const named = reaching.filter((each) => each.match === (found.status === "match")).map((each) => each.subject).join(", ");
  const [verdict, advice] = {
    match: [`Match: ${named}`, "A lead for a person to confirm"],
    conflict: [`Conflict: ${named}`, reaching.length && agreement(reaching[0])],
  }[found.status] ?? ["No match"];
  const milliseconds = Object.values(found.milliseconds).reduce((sum, each) => sum + each);
  const prints = found.prints.length > 1 ? `${found.prints.length} prints` : describePrint(found.prints[0]);
  const more = found.more_matches && "There are more matches than are listed";
  const faults = [found.reason, ...found.inconsistencies.map((each) => each.reason)];
  return [verdict, joined(advice, more, `Threshold ${found.threshold}`, `${milliseconds.toFixed(0)} ms`, prints, faults)];
}

const describePrint = ({ finger, pattern, quality, dpi }) =>
  `${fingerName(finger)}, ${pattern.replace("_", " ")}, quality ${quality}, ${dpi} dpi`;

async function offerSamples(box, picker) {
  for (const name of await (await fetch("samples.json")).json()) {
    const src = `samples/${encodeURIComponent(name)}`;
    const onclick = async () => picker.choose([new File([await (await fetch(src)).blob()], name)]);
    box.append(element("button", { type: "button", title: name, onclick }, element("img", { src, alt: name })));
    box.hidden = false;
  }
}

export function verifyDesk(desk) {
  const question = "Are these the fingers of this id?";
  const [say, turn, form] = [verdictIn(desk.querySelector(".verdict"), question), turns(), desk.querySelector("form")];
  const viewer = new Viewer(desk.querySelector(".viewer"));
  const picker = new Picker(desk.querySelector(".picker"), forget);

  function forget() {
    turn();
    viewer.clear();
    say(question);
  }

  form.oninput = forget;
  form.onsubmit = async (event) => {
    event.preventDefault();
    forget();
    const [isLatest, { chosen }, subject] = [turn(), picker, form.subject.value.trim()];
    if (!chosen.files.length) return say("Not verified", "Drop in a print first.", "problem");
    say("Verifying…");
    try {
      const claim = await ask("POST", path`subjects/${subject}/verify`, upload(chosen));
      if (!isLatest()) return;
      const verdict = { match: "Verified", conflict: "Conflict", no_match: "No match" }[claim.status];
      const remark = joined(`Score ${claim.score}`, `Threshold ${claim.threshold}`, agreement(claim), claim.reason);
      say(`${verdict}: ${subject}`, remark, claim.match ? "match" : "problem");
      viewer.showPairs(subject, claim, chosen);
    } catch (failure) {
      if (isLatest()) say("Not verified", failure.message, "problem");
    }
  };
  return { picker };
}
