// The page's data, and the elements made from it. Text reaches the page only as text nodes, and
// none of the user's goes to Plotly, which would read it as markup.

const content = JSON.parse(document.getElementById("content").textContent);
const { palette, grey } = content;
const nodes = { ...content.nodes };
for (const [name, { type, bytes }] of Object.entries(content.arrays)) {
  const text = atob(bytes), raw = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) raw[i] = text.charCodeAt(i);
  nodes[name] = new window[type](raw.buffer);
}
const clusters = new Map(content.clusters.map((cluster) => [cluster.id, cluster]));

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const cut = (text, most = 60) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const nameOf = (row) => nodes.names?.[row] || nodes.ids[row];
const colourOf = (cluster) => palette[content.colours[cluster]] ?? grey;
const labelsOf = (row) =>
  Array.from(nodes.labels.subarray(nodes.label_starts[row], nodes.label_starts[row + 1]));

function timeText(time) {
  if (content.time !== "dates") return String(time);
  return new Date(1000 * time).toISOString().slice(0, 10);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return made;
}

const joined = (items, mark = ", ") => items.map((item, i) => (i ? [mark, item] : item));
const link = (onclick, ...children) => element("button", { className: "link", onclick }, children);

function swatch(colour, kind = "") {
  return element("span", { className: `swatch ${kind}`, style: `background: ${colour}` });
}

/** Fill `holder` with a table that shows its rows a page at a time. */
function pagedTable(holder, titles, items, cells, page = 10) {
  const head = element("tr", {}, titles.map((title) => element("th", { scope: "col" }, title)));
  const body = element("tbody"), more = element("button", { className: "more" });
  function extend() {
    for (const item of items.slice(body.rows.length, body.rows.length + page)) {
      body.append(element("tr", {}, cells(item).map((cell) => element("td", {}, cell))));
    }
    more.textContent = `Show more (${number(items.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === items.length;
  }
  more.onclick = extend;
  extend();
  const table = element("table", {}, element("thead", {}, head), body);
  holder.replaceChildren(element("div", { className: "scroll" }, table), more);
}
