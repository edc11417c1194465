// One question in full. Users' text only ever enters the page as text nodes, through `element`.

const CONTROLS = /[\x00-\x08\x0b\x0c\x0e-\x1f]/g;
const CUT = /\[… [\d,]+ more characters …\]/;
const RUNS = ["baseline", "head"];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  const shown = children.flat().filter(Boolean);
  node.append(...shown.map((child) => (typeof child === "string" ? child.replace(CONTROLS, "\ufffd") : child)));
  return node;
}

const heading = (text) => element("h3", {}, text);
const prose = (...parts) => element("p", { dir: "auto" }, ...parts);
const note = (text) => element("p", { className: "dim" }, text);
const badge = (tone, text) => element("span", { className: `badge ${tone}` }, text);
const figure = (name, value) => value.toFixed({ tokens: 0, cost: 6 }[name] ?? 2);
const scoreChange = ([name, values]) => `${name} ${values.map((value) => figure(name, value)).join(" → ")}`;

function sides(title, draw) {
  const columns = RUNS.map((name, side) => element("div", {}, heading(`${title}, ${name}`), draw(side)));
  return element("div", { className: "sides" }, columns);
}

// One side's text, with the words that the other side lacks marked as inserted or deleted.
function marked(before, after, side) {
  // A word that the other text seems to lack may be in the part of it that was cut.
  if (CUT.test(side ? before : after)) return [side ? after : before];
  return differences(before, after)[side].map((run) => (run.changed ? element(side ? "ins" : "del", {}, run.text) : run.text));
}

// An input or a field of a call: one value if the runs agree, or else the two side by side.
function field({ name, values, differs }) {
  const value = (side) => (values[side] ? prose(differs && values[1 - side] ? marked(...values, side) : values[side]) : note("None"));
  const node = values.length > 1 ? sides(name, value) : element("div", {}, heading(name), value(0));
  node.classList.toggle("differs", Boolean(differs));
  return node;
}

function answer({ answers = [], errors = [] }, side) {
  if (errors[side]) return element("p", { className: "fail toned" }, `Failed: ${errors[side]}`);
  if (!answers[side]?.trim()) return note(answers[side] == null ? "Not recorded" : "Empty");
  return prose(answers[1 - side] ? marked(...answers, side) : answers[side]);
}

// One run's passages, each with badges that say whether it was lost, gained, moved or edited.
function passageList({ old = [], new: now = [], twins = {}, errors = [], ranks }, table, side) {
  // A run that failed, or recorded no passages, has neither lost nor gained any.
  const unknown = [old, now].map((list, run) => !list || (errors[run] && !list.length));
  if (unknown[side]) return note(errors[side] ? "Not known, since the call failed" : "Not recorded");
  const rankOf = (run, index) => ranks?.[run][index] ?? index + 1;
  const origins = [old ?? [], (now ?? []).map((place) => twins[place] ?? place)];
  const items = (side ? now : old).map((place, index) => {
    const origin = origins[side][index];
    const [was, is] = origins.map((list, run) => (run === side ? index : list.indexOf(origin)));
    const stayed = origins[1 - side].some((other, i) => other === origin && rankOf(1 - side, i) === rankOf(side, index));
    const repeated = side && origins[1].indexOf(origin) < index;
    const changed = was >= 0 && is >= 0 && old[was] !== now[is];
    const [names, texts] = [0, 1].map((part) => (changed ? [old[was], now[is]] : [place, place]).map((at) => table[at][part]));
    const renamed = names.every(Boolean) && names[0] !== names[1] && !now.includes(origin);
    const edited = changed && (texts[0] !== texts[1] || names[0] === names[1]);
    const changes = [];
    if (was < 0 || is < 0) changes.push(!unknown[1 - side] && Array(2).fill(side ? "gained" : "lost"));
    else if (repeated && !stayed) changes.push(["gained", "copy"]);
    else if (!stayed) changes.push(["moved", `moved ${rankOf(0, was)} → ${rankOf(1, is)}`]);
    const shown = [...changes, renamed && ["edited", "id changed"], edited && ["edited", "edited"]].filter(Boolean);
    return element(
      "li",
      { className: shown[0]?.[0] ?? "" },
      element("b", {}, `${rankOf(side, index)}. `, renamed ? marked(...names, side) : names[side]),
      shown.map((labels) => badge(...labels)),
      // The baseline's text is shortened to match its first version only.
      prose(edited && !repeated ? marked(...texts, side) : texts[side]),
    );
  });
  return items.length ? element("ol", { className: "passages" }, items) : note("None");
}

function questionDetail(question, table, scores) {
  const all = Object.entries(scores).map(([name, { values }]) => [name, values[question.place]]);
  const others = all.filter(([name, values]) => values && figure(name, values[0]) !== figure(name, values[1]));
  const changes = Object.entries({ ...question.changes, ...Object.fromEntries(others) });
  const moves = changes.map((change) => element("span", {}, scoreChange(change)));
  const answered = [...(question.answers ?? []), ...(question.errors ?? [])].some((text) => text != null);
  return [
    question.id !== question.text && heading(`Question ${question.id}`),
    element("div", { className: "moves" }, moves),
    element("div", { className: "fields" }, question.fields?.map(field)),
    answered && sides("Answer", (side) => answer(question, side)),
    ...(question.reference ? [heading("Reference"), prose(question.reference)] : []),
    ...Object.entries(question.reasons ?? {}).map(([name, reasons]) =>
      sides(`The judge on ${name}`, (side) => (reasons[side] ? prose(reasons[side]) : note("No reason given"))),
    ),
    question.calls && callList(question),
    (question.old || question.new) && sides("Passages", (side) => passageList(question, table, side)),
  ];
}
