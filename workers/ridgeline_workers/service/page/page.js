// Text from users or from the server is only ever set as textContent.
const byId = (id) => document.getElementById(id);
const FINGERS = ["right", "left"].flatMap((hand) =>
  ["thumb", "index", "middle", "ring", "little"].map((digit) => `${hand} ${digit}`));
const SLAPS = ["right slap", "left slap", "both thumbs"];

let files = [];
let turn = 0; // A late answer to an earlier question must not be shown as the answer to this one.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(path, method = "GET", body = undefined) {
  const headers = { Authorization: `Bearer ${byId("token").value.trim()}` };
  const response = await fetch(`v1/${path}`, { method, headers, body });
  if (response.status === 401) throw new Error("Enter the token that the server showed when it started.");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

function upload(withFinger = true) {
  const form = new FormData();
  for (const file of files) form.append("image", file);
  if (withFinger) form.append("finger", byId("finger").value);
  if (byId("dpi").value) form.append("dpi", byId("dpi").value);
  return form;
}

function say(verdict, remark = "", className = "") {
  Object.assign(byId("verdict"), { textContent: verdict, className });
  byId("remark").textContent = remark;
}

// Clears the last result, asks, and shows the answer or the problem.
async function attempt(doing, failed, question, show) {
  const own = ++turn;
  byId("candidates").hidden = byId("comparison").hidden = true;
  say(doing);
  try {
    const answer = await (await question()).json();
    if (own === turn) show(answer);
  } catch (error) {
    if (own === turn) say(failed, error.message, "problem");
  }
  showSize();
}

function identify() {
  if (files.length) attempt("Searching…", "Not searched", () => ask("identify", "POST", upload()), showCandidates);
}

function showCandidates(found) {
  const milliseconds = Object.values(found.milliseconds).reduce((sum, each) => sum + each);
  const prints = found.prints.map((each) =>
    `${each.box ? `${FINGERS[each.finger - 1] ?? "unknown finger"}: ` : ""}${each.pattern.replace("_", " ")}, quality ${each.quality}, ${each.dpi} dpi`);
  const remark = [`Threshold ${found.threshold}`, `${milliseconds.toFixed(0)} ms`, prints.join("; "), found.reason];
  const [best] = found.candidates;
  const [verdict, advice] = {
    match: [`Match: ${best?.subject}`, "A lead for a person to confirm"],
    conflict: [`Conflict: ${best?.subject}`, `Fingers that agree: ${best?.agree}; that disagree: ${best?.disagree}`],
  }[found.status] ?? ["No match"];
  remark.push(...found.inconsistencies.map((each) => each.reason));
  remark.unshift(advice, found.more_matches && "There are more matches than are listed");
  say(verdict, remark.filter(Boolean).join(" · "), found.status);
  const rows = found.candidates.map((candidate) =>
    element("tr", { className: candidate.match ? "match" : "", onclick: (event) => compare(candidate, event.currentTarget) },
      element("td", {}, element("button", { type: "button" }, candidate.subject)),
      element("td", {}, candidate.score.toFixed(1)),
      element("td", {}, candidate.match ? "yes" : candidate.score >= found.threshold ? "conflict" : "no")));
  byId("candidates").tBodies[0].replaceChildren(...rows);
  byId("candidates").hidden = !rows.length;
  rows[0]?.click();
}

async function compare(candidate, row) {
  const own = ++turn;
  const [picture, caption] = byId("comparison").children;
  const [pair] = candidate.pairs;
  for (const each of row.parentNode.children) each.classList.toggle("shown", each === row);
  const path = `subjects/${encodeURIComponent(candidate.subject)}/prints/${pair.print_id}/compare`;
  const answer = await ask(path, "POST", upload(false)).then((response) => response.blob()).catch((error) => error);
  if (own !== turn) return;
  URL.revokeObjectURL(picture.src);
  picture.hidden = answer instanceof Error;
  if (!picture.hidden) picture.src = URL.createObjectURL(answer);
  caption.textContent = picture.hidden ? `No picture: ${answer.message}`
    : `Left: the probe. Right: ${candidate.subject}, ${FINGERS[pair.finger - 1] ?? "unknown finger"}. Paired minutiae are green.`;
  byId("comparison").hidden = false;
}

function enrol(event) {
  event.preventDefault();
  if (!files.length) return say("Not enrolled", "Drop in a print first.", "problem");
  const path = `subjects/${encodeURIComponent(byId("subject").value)}/prints`;
  attempt("Enrolling…", "Not enrolled", () => ask(path, "POST", upload()), (done) => {
    const refused = done.rejections.map((each) => ` Rejected ${each.source}: ${each.reason}.`).join("");
    const wrong = done.inconsistencies.map((each) => ` Check this: ${each.reason}.`).join("");
    say(`Enrolled: ${done.subject}`, `${done.enrolled} new, ${done.already_enrolled} already enrolled.${refused}${wrong}`);
  });
}

async function showSize() {
  try {
    const info = await (await ask("info")).json();
    const latency = info.recent_searches ? ` · last ${info.recent_searches} searched: p50 ${info.p50_ms} ms, p99 ${info.p99_ms} ms` : "";
    byId("size").textContent = `${info.subjects.toLocaleString()} subjects · ${info.prints.toLocaleString()} prints${latency}`;
  } catch (error) {
    byId("size").textContent = error.message;
  }
}

function choose(chosen) {
  if (!chosen.length) return;
  files = [...chosen];
  byId("chosen").textContent = files.map((file) => file.name).join(", ");
  byId("files").value = "";
  identify();
}

async function offerSamples() {
  for (const name of await (await fetch("samples.json")).json()) {
    const src = `samples/${encodeURIComponent(name)}`;
    const onclick = async () => choose([new File([await (await fetch(src)).blob()], name)]);
    byId("samples").append(element("button", { type: "button", title: name, onclick }, element("img", { src, alt: name })));
    byId("samples").hidden = false;
  }
}

function useToken(token) {
  sessionStorage.token = byId("token").value = token;
  showSize();
}

byId("finger").append(...FINGERS.map((name, index) => element("option", { value: index + 1 }, name)));
byId("finger").append(...SLAPS.map((name) => element("option", { value: name }, name)));
byId("files").onchange = (event) => choose(event.target.files);
byId("finger").onchange = byId("dpi").onchange = identify;
byId("enrol").onsubmit = enrol;
byId("token").onchange = (event) => { useToken(event.target.value); identify(); };
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => { event.preventDefault(); choose(event.dataTransfer.files); };

useToken(location.hash.slice(1) || sessionStorage.token || "");
history.replaceState(null, "", location.pathname); // The token stays out of the address bar.
setInterval(showSize, 5000);
offerSamples();
