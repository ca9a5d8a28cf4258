// @ts-check
"use strict";

const PAGE_OF_ROWS = 100;
const MOST_PRINTED = 1000;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** Each is a claim, or a `noscript` that holds one as text. */
const rows = all("[data-tags]");
/** The findings of each row, each as its encoded id and then the words that the filters look for. */
const members = rows.map((row) => (row.dataset.tags ?? "").split(",").map((member) => member.split(" ")));
const tiles = all(".tile");
const topics = all(".topic");
const [search] = /** @type {HTMLInputElement[]} */ (all("#search"));
const [counting] = /** @type {HTMLInputElement[]} */ (all("#counting"));
const [count] = all("#count");
const [more] = all("#more");
/** @type {string[] | undefined} */
let texts;
let limit = PAGE_OF_ROWS;
/** The id of the claim that the address names. */
let opened = "";

/** @param {HTMLElement[]} buttons */
const pressed = (buttons) => buttons.filter((button) => button.ariaPressed === "true").map((button) => button.dataset.tag ?? "");

/** @param {string} id */
const rowOf = (id) => members.findIndex((group) => group.some(([own]) => decodeURIComponent(own) === id));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const filters = [pressed(tiles), pressed(topics), counting?.checked ? ["counts"] : []].filter((tags) => tags.length > 0);
  if (words.length > 0) texts ??= rows.map((row) => summaryOf(row).toLowerCase());
  const linked = rowOf(opened);
  let [groups, findings] = [0, 0];
  rows.forEach((row, index) => {
    const fitting = members[index].filter((tags) => filters.every((any) => any.some((tag) => tags.includes(tag, 1))));
    const matches = fitting.length > 0 && words.every((word) => texts?.[index].includes(word));
    if (matches) [groups, findings] = [groups + 1, findings + fitting.length];
    if ((matches && groups <= limit) || index === linked) unpack(index).hidden = false;
    else if (!isPacked(row)) row.hidden = true;
  });
  more.hidden = groups <= limit;
  const total = members.reduce((sum, group) => sum + group.length, 0);
  const matched = findings === total ? `${total}` : `${findings} of ${total} match`;
  const grouped = groups === findings ? "" : `, in ${groups} group${groups === 1 ? "" : "s"} by sink`;
  count.textContent = matched + grouped + (groups > limit ? `; the first ${limit} are shown` : "");
}

/** @param {number} rowsWanted */
function show(rowsWanted) {
  limit = rowsWanted;
  if (search) filter();
}

/** @param {boolean} isNewPlace whether Back should come back to what was there */
function writeAddress(isNewPlace) {
  const state = { claim: opened, status: pressed(tiles), topic: pressed(topics), q: search.value, new: counting?.checked ? 1 : "" };
  const pairs = Object.entries(state).map(([name, value]) => [name, String(value)]);
  const hash = `#${new URLSearchParams(pairs.filter(([, value]) => value))}`;
  if (hash !== (location.hash || "#")) history[isNewPlace ? "pushState" : "replaceState"](null, "", hash);
}

function followAddress() {
  // A link within the page names a row by its number, and works with no script too.
  const linked = members[Number(location.hash.match(/^#claim-(\d+)$/)?.[1]) - 1];
  if (linked) {
    opened = decodeURIComponent(linked[0][0]);
    writeAddress(false);
  } else if (location.hash.length > 1 && !location.hash.includes("=")) {
    return;
  }
  const state = new URLSearchParams(location.hash.slice(1));
  const tags = [state.get("status"), state.get("topic")].join(",").split(",");
  for (const button of [...tiles, ...topics]) button.ariaPressed = String(tags.includes(button.dataset.tag ?? ""));
  for (const topic of topics) if (topic.ariaPressed === "true") topic.parentElement?.setAttribute("open", "");
  if (counting) counting.checked = state.has("new");
  search.value = state.get("q") ?? "";
  const [before, index] = [rowOf(opened), rowOf(state.get("claim") ?? "")];
  opened = state.get("claim") ?? "";
  if (before >= 0) unpack(before).open = false;
  show(limit);
  if (index < 0) return;
  unpack(index).open = true;
  rows[index].querySelector("summary")?.focus();
  rows[index].scrollIntoView();
}

/** @param {boolean} isNewPlace */
function filterAnew(isNewPlace) {
  opened = "";
  show(PAGE_OF_ROWS);
  writeAddress(isNewPlace);
}

/**
 * A group passes a gate only when each of its findings is dismissed.
 * @param {HTMLElement} button
 */
async function copyDismissal(button) {
  const fingerprints = all(".undismissed", button.closest(".claim") ?? button).map((code) => code.textContent);
  const entries = fingerprints.map((one) => `- fingerprint: "${one}"\n  reason: TODO say why\n  who: TODO say who\n`).join("");
  try {
    await navigator.clipboard.writeText(entries);
    button.textContent = `Copied ${fingerprints.length === 1 ? "the entry" : `${fingerprints.length} entries`}`;
  } catch {
    button.replaceWith(Object.assign(document.createElement("pre"), { textContent: entries }));
  }
}

/** @param {HTMLElement} row */
const isPacked = (row) => row.localName === "noscript";

/** @param {HTMLElement} row */
function summaryOf(row) {
  if (!isPacked(row)) return row.firstElementChild?.textContent ?? "";
  const markup = row.textContent ?? "";
  const summary = markup.slice(0, markup.indexOf("</summary>")).replace(/<[^>]*>/g, "");
  return summary.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
}

/**
 * The text is markup that evlock wrote and escaped.
 * @param {number} index
 */
function unpack(index) {
  const packed = rows[index];
  if (isPacked(packed)) {
    packed.insertAdjacentHTML("afterend", packed.textContent ?? "");
    rows[index] = /** @type {HTMLElement} */ (packed.nextElementSibling);
    packed.remove();
  }
  return /** @type {HTMLDetailsElement} */ (rows[index]);
}

/** @param {HTMLElement[]} stops @param {number} by */
function step(stops, by) {
  const here = stops.findIndex((stop) => stop.contains(document.activeElement));
  const next = stops[Math.max(0, Math.min(stops.length - 1, here + by))];
  (next?.querySelector("summary") ?? next)?.focus();
}

for (const button of [...tiles, ...topics]) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    filterAnew(true);
  });
}
counting?.addEventListener("input", () => filterAnew(true));
// One search is one place, however many keys it took.
search?.addEventListener("input", () => filterAnew(opened !== "" || !/[#&]q=/.test(location.hash)));
more.addEventListener("click", () => show(limit + 5 * PAGE_OF_ROWS));
document.addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches(".copy")) copyDismissal(target);
  const row = target.closest(".claim > summary")?.parentElement;
  if (!(row instanceof HTMLDetailsElement)) return;
  // The click has yet to open or close it.
  const index = rows.indexOf(row);
  if (row.open && rowOf(opened) !== index) return;
  opened = row.open ? "" : decodeURIComponent(members[index][0][0]);
  writeAddress(true);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const shownRows = () => all(".claim:not([hidden])");
  const row = document.activeElement?.closest(".claim");
  if (event.target === search) {
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    step(shownRows(), 1);
  } else if (event.key === "/") {
    search?.select();
    search?.focus();
  } else if (event.key === "j" || event.key === "k") {
    if (event.key === "j" && !more.hidden && shownRows().slice(-2).some((last) => last === row)) show(limit + PAGE_OF_ROWS);
    step(shownRows(), event.key === "j" ? 1 : -1);
  } else if ((event.key === "n" || event.key === "p") && row instanceof HTMLDetailsElement) {
    row.open = true;
    step(all(".hops > li", row), event.key === "n" ? 1 : -1);
  } else {
    return;
  }
  event.preventDefault();
});

addEventListener("beforeprint", () => {
  const before = limit;
  show(Math.max(limit, MOST_PRINTED));
  const closed = all("details:not([hidden], [open], .custody)");
  for (const details of closed) details.toggleAttribute("open", true);
  const restore = () => {
    for (const details of closed) details.toggleAttribute("open", false);
    show(before);
  };
  addEventListener("afterprint", restore, { once: true });
});

if (search) {
  addEventListener("hashchange", followAddress);
  show(PAGE_OF_ROWS);
  followAddress();
}
