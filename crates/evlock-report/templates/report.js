// @ts-check
"use strict";

const PAGE_OF_ROWS = 100;
const MOST_PRINTED = 1000;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** Each is a claim, or a `noscript` that holds one as text. */
const rows = all("[data-tags]");
const tiles = all(".tile");
const [search] = /** @type {HTMLInputElement[]} */ (all("#search"));
const [counting] = /** @type {HTMLInputElement[]} */ (all("#counting"));
const [count] = all("#count");
const [more] = all("#more");
/** @type {string[] | undefined} */
let texts;
let limit = PAGE_OF_ROWS;

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const statuses = tiles.filter((tile) => tile.ariaPressed === "true").map((tile) => tile.dataset.tag ?? "");
  if (words.length > 0) texts ??= rows.map((row) => summaryOf(row).toLowerCase());
  let matching = 0;
  rows.forEach((row, index) => {
    const tags = (row.getAttribute("data-tags") ?? "").split(" ");
    const matches =
      (statuses.length === 0 || statuses.some((status) => tags.includes(status))) &&
      (!counting?.checked || tags.includes("counts")) &&
      words.every((word) => texts?.[index].includes(word));
    if (matches) matching += 1;
    const hidden = !matches || matching > limit;
    if (!hidden) unpack(index).hidden = false;
    else if (!isPacked(row)) row.hidden = true;
  });
  more.hidden = matching <= limit;
  const matched = matching === rows.length ? `${rows.length}` : `${matching} of ${rows.length} match`;
  count.textContent = matching > limit ? `${matched}; the first ${limit} are shown` : matched;
}

/** @param {number} rowsWanted */
function show(rowsWanted) {
  limit = rowsWanted;
  if (search) filter();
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

/** @param {string} hash */
function reveal(hash) {
  const index = Number(hash.match(/^#claim-(\d+)$/)?.[1]) - 1;
  if (!rows[index]) return;
  const row = unpack(index);
  row.hidden = false;
  row.open = true;
  row.querySelector("summary")?.focus();
  row.scrollIntoView();
}

for (const tile of tiles) {
  tile.addEventListener("click", () => {
    tile.ariaPressed = String(tile.ariaPressed !== "true");
    show(PAGE_OF_ROWS);
  });
}
for (const input of [search, counting]) input?.addEventListener("input", () => show(PAGE_OF_ROWS));
more.addEventListener("click", () => show(limit + 5 * PAGE_OF_ROWS));
document.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a");
  reveal(link?.getAttribute("href") ?? "");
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
  const closed = all(".claim:not([hidden], [open]), .document:not([open]), details.notice:not([open])");
  for (const details of closed) details.toggleAttribute("open", true);
  const restore = () => {
    for (const details of closed) details.toggleAttribute("open", false);
    show(before);
  };
  addEventListener("afterprint", restore, { once: true });
});

show(PAGE_OF_ROWS);
reveal(location.hash);
