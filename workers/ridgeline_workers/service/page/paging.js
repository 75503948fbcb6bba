// A table that is fetched a page at a time.

import { ask, path } from "./api.js";
import { button, element, table, turns } from "./dom.js";

// Returns the function that fills the box anew. `route` ends ready for another parameter.
export function pagedTable(box, route, header, rowsOf, ifEmpty) {
  const turn = turns();

  async function load(after = null, rows = []) {
    const isLatest = turn();
    const page = await ask("GET", after === null ? route : route + path`&after=${after}`).catch((failure) => failure);
    if (!isLatest()) return;
    if (page instanceof Error) return box.replaceChildren(element("p", {}, page.message));
    const all = [...rows, ...rowsOf(page)];
    box.replaceChildren(all.length ? table(header, all) : element("p", {}, ifEmpty));
    if (page.next !== null) box.append(button("More", () => load(page.next, all)));
  }

  return () => load();
}
