// The list of questions. Only one page of it is ever in the document, so its size hardly matters.
// The controls and the list are both drawn from `view`, which the browser's history keeps, so they always agree.

const PAGE = 20;
const byId = (id) => document.getElementById(id);
const { questions, passages, causes, scores = {} } = JSON.parse(byId("data").textContent);
const questionsOfCause = causes.map((ids) => new Set(ids));
const headers = [...document.querySelectorAll("[data-sort]")];
const collator = new Intl.Collator(undefined, { numeric: true });
// The search ignores case, accents, vowel marks, the Arabic tatweel and invisible joiners.
const fold = (text) => text.normalize("NFKD").replace(/[\p{Mn}\p{Cf}\u0640]/gu, "").normalize().toUpperCase();
// A cause names a passage by its id, or else by its opening words.
const passageNames = passages.map(([name, text]) => name || text.slice(0, 60));
const documents = (q) => [q.old, q.new].flat().map((place) => passageNames[place]);
const questionTexts = (q) => [q.id, q.text, q.tags, q.inputs, q.fields?.map(({ values }) => values), q.reference, q.answers, q.errors];
const searchable = (q) => (q.searchable ??= fold([questionTexts(q), documents(q)].flat(3).join("\n")));
// Rows with the same question and inputs also show their ids.
const wording = (q) => `${q.text}\n${q.inputs}`;
const timesAsked = questions.reduce((times, q) => times.set(wording(q), (times.get(wording(q)) ?? 0) + 1), new Map());
const rowButtons = () => [...document.querySelectorAll(".open")];
// A narrow screen hides some columns.
const columns = () => headers.filter((header) => header.offsetParent).length;

const FILTERS = {
  outcome: (q, value) => (q.outcome ?? "same") === value,
  cause: (q, value) => questionsOfCause[value].has(q.id),
  stage: (q, value) => q.stage === value,
  tag: (q, value) => q.tags?.includes(value),
  search: (q, value) => fold(value).split(/[\s"]+|\.{3}/).every((word) => searchable(q).includes(word)),
};
const CONTROL_IDS = [...Object.keys(FILTERS), "metric"];
const START = { sort: "gain", descending: false, first: 0, open: [] };
let view = START;
let matching = [];

// A question's scores on the chosen metric, or else its largest move.
const scored = (q) => (view.metric ? [view.metric, scores[view.metric].values[q.place]] : Object.entries(q.changes ?? {})[0]);
const CELLS = {
  text: (q) => q.text,
  tags: (q) => q.tags?.join(", ") ?? "",
  stage: (q) => q.stage ?? "",
  metric: (q) => (scored(q)?.[1] ? scoreChange(scored(q)) : ""),
};

// What the last two columns sort by, higher being better; "" where the question has no such score.
function sortValues(q) {
  const values = scored(q)?.[1];
  const size = values ? Math.abs(values[1] - values[0]) : "";
  if (!view.metric) return { metric: q.outcome === "hurt" && size ? -size : size, gain: q.gain ?? 0 };
  const { sign } = scores[view.metric];
  return values ? { metric: sign * values[1], gain: sign * (values[1] - values[0]) } : { metric: "", gain: "" };
}

function sorted(list) {
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b)) * (view.descending ? -1 : 1);
  const order = (a, b) => (a === "") - (b === "") || compare(a, b);
  const keyed = list.map((q) => ({ q, ...sortValues(q) })).map((it) => ({ ...it, key: it[view.sort] ?? CELLS[view.sort](it.q) }));
  return keyed.sort((a, b) => order(a.key, b.key) || (view.metric ? order(a.metric, b.metric) : 0)).map(({ q }) => q);
}

function draw() {
  const focused = document.activeElement;
  for (const id of CONTROL_IDS) {
    const control = byId(id);
    if (control.value !== (view[id] ?? "")) control.value = view[id] ?? "";
    // The saved view may come from an earlier report with the same file name, and name an option that is gone.
    if (control.selectedIndex < 0) control.value = view[id] = "";
  }
  for (const header of headers)
    header.ariaSort = header.dataset.sort !== view.sort ? null : view.descending ? "descending" : "ascending";
  byId("moved").textContent = view.metric ? "Score" : "Largest move";
  matching = sorted(questions.filter((q) => Object.entries(FILTERS).every(([id, test]) => !view[id] || test(q, view[id]))));
  if (view.first >= matching.length) view = { ...view, first: 0 };
  const page = matching.slice(view.first, view.first + PAGE);
  const [from, to, total] = [view.first + 1, view.first + page.length, matching.length].map((n) => n.toLocaleString("en"));
  byId("rows").replaceChildren(...page.flatMap(rows));
  byId("count").textContent = page.length ? `${from}–${to} of ${total}` : "No question matches";
  byId("previous").disabled = view.first === 0;
  byId("next").disabled = view.first + PAGE >= matching.length;
  if (!focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
}

// With `undoable`, Back returns to the view before this one.
function update(changes, undoable = false) {
  view = { ...view, ...changes };
  draw();
  history[undoable ? "pushState" : "replaceState"](view, "");
}

function restore() {
  view = history.state ?? view;
  update({});
}

function changeText(q) {
  const { gain } = sortValues(q);
  if (!gain) return (!view.metric && { hurt: "worse", helped: "better" }[q.outcome]) || "–";
  const change = view.metric ? gain * scores[view.metric].sign : gain;
  return (change > 0 ? "+" : "") + (view.metric ? figure(view.metric, change) : change.toFixed(3));
}

function rows(q) {
  const open = view.open.includes(q.place);
  const properties = { id: `question-${q.place}`, className: "link open", dir: "auto", ariaExpanded: open };
  const caption = [q.inputs, timesAsked.get(wording(q)) > 1 && q.id].filter(Boolean).join(" · ");
  const notes = [
    caption && element("div", { className: "note", dir: "auto" }, caption),
    view.metric && element("div", { className: "narrow note" }, CELLS.metric(q)),
  ];
  const line = element(
    "tr",
    { className: (view.metric ? { "-1": "hurt", 1: "helped" }[Math.sign(sortValues(q).gain)] : q.outcome) ?? "" },
    element("td", {}, element("button", properties, q.text || q.id), notes),
    ["tags", "stage", "metric"].map((key) => element("td", { className: "wide dim" }, CELLS[key](q))),
    element("td", { className: "number toned" }, changeText(q)),
  );
  line.addEventListener("click", () => update({ open: open ? view.open.filter((place) => place !== q.place) : [...view.open, q.place] }, !open));
  if (!open) return [line];
  return [line, element("tr", { className: "detail" }, element("td", { colSpan: columns() }, questionDetail(q, passages, scores)))];
}

// Focus goes to a row of the new page, which also brings it onto a small screen.
function turnPage(pages, row = 0) {
  const first = view.first + pages * PAGE;
  if (first < 0 || first >= matching.length) return;
  update({ first });
  rowButtons().at(row).focus();
}

function keyAction({ key, target }) {
  const buttons = rowButtons();
  const row = buttons.indexOf(target);
  const enter = () => buttons[0]?.focus();
  if (target === byId("search")) return { ArrowDown: enter, Enter: enter }[key];
  if (key === "/" && !target.matches("input, textarea")) return () => byId("search").focus();
  if (row < 0) return;
  return {
    ArrowDown: () => (buttons[row + 1] ? buttons[row + 1].focus() : turnPage(1)),
    ArrowUp: () => (row ? buttons[row - 1].focus() : view.first ? turnPage(-1, -1) : byId("search").focus()),
    ArrowRight: () => turnPage(1),
    ArrowLeft: () => turnPage(-1),
    Escape: () => update({ open: [] }),
  }[key];
}

function addOptions(id, values) {
  const options = [...new Set(values)].filter(Boolean).sort(collator.compare);
  for (const value of options) byId(id).append(element("option", { value }, value));
}

questions.forEach((q, place) => (q.place = place));
addOptions("stage", questions.map((q) => q.stage));
addOptions("tag", questions.flatMap((q) => q.tags));
addOptions("metric", Object.keys(scores));
for (const id of CONTROL_IDS) {
  const reset = id === "metric" ? START : { first: 0, open: [] };
  byId(id).hidden = byId(id).options?.length === 1;
  byId(id).addEventListener("input", () => update({ ...reset, [id]: byId(id).value }));
}
for (const header of headers) {
  const { sort } = header.dataset;
  header.addEventListener("click", () => update({ sort, descending: sort === view.sort && !view.descending, first: 0 }));
}
for (const link of document.querySelectorAll("[data-cause], [data-metric]"))
  link.addEventListener("click", (event) => {
    event.preventDefault();
    view = START;
    update({ ...link.dataset }, true);
    byId("questions").scrollIntoView();
    rowButtons()[0]?.focus({ preventScroll: true });
  });
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
addEventListener("resize", () => {
  for (const cell of document.querySelectorAll(".detail > td")) cell.colSpan = columns();
});
addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing) && keyAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("popstate", restore);
restore();
