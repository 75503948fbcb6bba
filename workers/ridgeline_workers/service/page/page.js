// The page as a whole: its desks, its token, and the line that says how the service is.

import { ask, session } from "./api.js";
import { casesDesk } from "./cases.js";
import { counted, joined, turns } from "./dom.js";
import { enrolDesk } from "./enrol.js";
import { searchDesk, verifyDesk } from "./search.js";
import { subjectsDesk } from "./subjects.js";

const byId = (id) => document.getElementById(id);
const opener = (name) => (which) => {
  go(name);
  desks[name].open(which);
};
const navigation = { openRecord: opener("subjects"), openCase: opener("cases") };
const makers = { search: searchDesk, verify: verifyDesk, enrol: enrolDesk, subjects: subjectsDesk, cases: casesDesk };
const desks = Object.fromEntries(Object.entries(makers).map(([name, make]) => [name, make(byId(name), navigation)]));
const turn = turns();
let current;

function go(name) {
  current = desks[name];
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaCurrent = tab.value === name ? "page" : null;
    byId(tab.value).hidden = tab.value !== name;
  }
  current.enter?.();
}

async function showSize() {
  const isLatest = turn();
  const info = await ask("GET", "info").catch((failure) => failure);
  if (!isLatest()) return;
  if (info instanceof Error) return Object.assign(byId("size"), { textContent: info.message, className: "problem" });
  session.rights = info.rights;
  const latency = info.recent_searches && `last ${info.recent_searches} searched: p50 ${info.p50_ms} ms, p99 ${info.p99_ms} ms`;
  const textContent = joined(counted(info.subjects, "subject"), counted(info.prints, "print"), latency, `as ${info.token}`);
  Object.assign(byId("size"), { textContent, className: "" });
}

async function useToken(token) {
  sessionStorage.token = byId("token").value = session.token = token.trim();
  await showSize();
  current.refresh?.();
}

function takeTokenFromAddress() {
  useToken(location.hash.slice(1) || sessionStorage.token || "");
  history.replaceState(null, "", location.pathname); // The token stays out of the address bar.
}

for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => go(tab.value);
byId("token").onchange = (event) => useToken(event.target.value);
window.onhashchange = takeTokenFromAddress;
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  current.picker?.choose(event.dataTransfer.files);
};

go("search");
takeTokenFromAddress();
setInterval(showSize, 5000);
