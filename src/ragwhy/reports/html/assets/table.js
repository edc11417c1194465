// The list of questions. Only one page of it is ever in the document, so its size hardly matters.

const PAGE = 20;
const byId = (id) => document.getElementById(id);
const { questions, passages, causes } = JSON.parse(byId("data").textContent);
const accounted = causes.map((ids) => new Set(ids));
const headers = [...document.querySelectorAll("[data-sort]")];
const collator = new Intl.Collator(undefined, { numeric: true });
const fold = (text) => text.normalize("NFKC").toLowerCase();
const searchable = (q) => (q.searchable ??= fold([q.id, q.text, q.reference, q.answers, q.errors].flat().join("\n")));

const FILTERS = {
  outcome: (q, value) => (q.outcome ?? "same") === value,
  cause: (q, value) => accounted[value].has(q.id),
  stage: (q, value) => q.stage === value,
  tag: (q, value) => q.tags?.includes(value),
  search: (q, value) => searchable(q).includes(fold(value)),
};
const KEYS = {
  text: (q) => q.text,
  tags: (q) => q.tags?.join(", ") ?? "",
  stage: (q) => q.stage ?? "",
  metric: (q) => Object.entries(q.changes ?? {}).slice(0, 1).map(move).join(),
  gain: (q) => q.gain ?? 0,
};
let matching = [];
let first = 0;

function sort(header, descending) {
  const key = KEYS[header.dataset.sort];
  const compare = header.dataset.sort === "gain" ? (a, b) => a - b : collator.compare;
  const keys = new Map(questions.map((q) => [q, key(q)]));
  const blank = (q) => keys.get(q) === "";
  questions.sort((a, b) => blank(a) - blank(b) || compare(keys.get(a), keys.get(b)) * (descending ? -1 : 1));
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  filter();
}

function filter() {
  matching = questions;
  for (const [id, test] of Object.entries(FILTERS)) {
    const { value } = byId(id);
    if (value) matching = matching.filter((q) => test(q, value));
  }
  show(0);
}

function show(start) {
  first = start;
  const page = matching.slice(first, first + PAGE);
  const [from, to, total] = [first + 1, first + page.length, matching.length].map((n) => n.toLocaleString("en"));
  byId("rows").replaceChildren(...page.map(row));
  byId("count").textContent = page.length ? `${from}–${to} of ${total}` : "No question matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matching.length;
}

function row(q) {
  const button = element("button", { className: "link open", dir: "auto" }, q.text || q.id);
  const change = q.gain ? (q.gain > 0 ? "+" : "") + q.gain.toFixed(3) : { hurt: "worse", helped: "better" }[q.outcome];
  const line = element(
    "tr",
    { className: q.outcome ?? "" },
    element("td", {}, button),
    ["tags", "stage", "metric"].map((key) => element("td", { className: "wide dim" }, KEYS[key](q))),
    element("td", { className: "number toned" }, change ?? "–"),
  );
  button.setAttribute("aria-expanded", false);
  line.addEventListener("click", () => {
    const open = button.getAttribute("aria-expanded") === "true";
    button.setAttribute("aria-expanded", !open);
    if (open) return line.nextSibling.remove();
    const cell = element("td", { colSpan: columns() }, questionDetail(q, passages));
    line.after(element("tr", { className: "detail" }, cell));
  });
  return line;
}

// A narrow screen hides some.
const columns = () => headers.filter((header) => header.offsetParent).length;

function offer(id, values) {
  const options = [...new Set(values)].filter(Boolean).sort(collator.compare);
  for (const value of options) byId(id).append(element("option", { value }, value));
}

offer("stage", questions.map((q) => q.stage));
offer("tag", questions.flatMap((q) => q.tags));
for (const id in FILTERS) {
  byId(id).hidden = byId(id).options?.length === 1;
  byId(id).addEventListener("input", filter);
}
for (const header of headers)
  header.addEventListener("click", () => sort(header, header.getAttribute("aria-sort") === "ascending"));
for (const link of document.querySelectorAll("[data-cause]"))
  link.addEventListener("click", () => {
    for (const id in FILTERS) byId(id).value = id === "cause" ? link.dataset.cause : "";
    filter();
  });
byId("previous").addEventListener("click", () => show(first - PAGE));
byId("next").addEventListener("click", () => show(first + PAGE));
addEventListener("resize", () => {
  for (const cell of document.querySelectorAll(".detail > td")) cell.colSpan = columns();
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const buttons = [...document.querySelectorAll(".open")];
  const step = buttons.includes(event.target) && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const target = event.key === "/" ? byId("search") : step && buttons[buttons.indexOf(event.target) + step];
  if (target) {
    event.preventDefault();
    target.focus();
  }
});
sort(headers.at(-1), false);
