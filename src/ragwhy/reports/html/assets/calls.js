// A question's calls to its models, the two runs side by side. The first call that differs is open.

const fieldName = (name) => (name.startsWith("parameters.") ? name.slice("parameters.".length) : name.replace("_", " "));
const callField = (it) => field({ ...it, name: fieldName(it.name) });

function callPair({ number, title, only, first, fields }) {
  const differing = fields.filter(({ differs }) => differs);
  const summary = element(
    "summary",
    {},
    element("b", {}, `${number}. ${title}`),
    only && badge(only === "head" ? "gained" : "lost", `${only} only`),
    differing.map(({ name }) => badge("edited", fieldName(name))),
    element("span", { className: "note" }, first ? "first difference" : only || differing.length ? "" : "same"),
  );
  const pair = element("details", { className: "call", open: Boolean(first) }, summary);
  // Marking the words of a long prompt takes a while, so a call is drawn when it is first opened.
  const draw = () => pair.open && pair.children.length === 1 && pair.append(element("div", {}, fields.map(callField)));
  pair.addEventListener("toggle", draw);
  draw();
  return pair;
}

function callList({ calls, call_count: count }) {
  const part = count > calls.length ? `, ${calls[0].number} to ${calls.at(-1).number} of ${count}` : "";
  return element("div", { className: "calls" }, heading(`Calls to models${part}`), calls.map(callPair));
}
