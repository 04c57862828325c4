// Search, the details of a node or a cluster, and the table of clusters.

const MOST_MATCHES = 8;

const nodeLink = (row, most) => link(() => showNode(row, true), cut(nameOf(row), most));
const note = (...children) => element("span", { className: "note" }, children);

function clusterLink(id) {
  const parts = [swatch(colourOf(id)), `Cluster ${id}`];
  return clusters.has(id) ? link(() => showCluster(id), parts) : element("span", {}, parts);
}

function nearestOf(row) {
  const count = nodes.nearest.length / nodes.ids.length;
  return Array.from(nodes.nearest.subarray(row * count, (row + 1) * count));
}

function showDetails(title, facts, heading, items, focus) {
  const given = Object.entries(facts).filter(([, value]) => value != null && value !== false && value.length !== 0);
  byId("details").replaceChildren(
    element("h2", {}, title),
    element("dl", {}, given.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    element("h3", {}, heading),
    element("ol", { className: "plain ranked" }, items.map((item) => element("li", {}, item))),
  );
  if (focus) byId("details").focus();
}

function showNode(row, focus = false) {
  const near = nearestOf(row), age = nodes.age[row];
  const facts = {
    Id: nameOf(row) !== nodes.ids[row] && nodes.ids[row],
    Cluster: clusterLink(nodes.cluster[row]),
    Confidence: `${nodes.confidence[row].toFixed(2)} (${nodes.inferred[row] ? "a newcomer" : "there at the fit"})`,
    Labels: joined(labelsOf(row).map((label) => content.labels[label])),
    "First edge": content.time && !Number.isNaN(age) ? timeText(age) : null,
  };
  const cosine = (i) => (nodes.cosines[row * near.length + i] / 100).toFixed(2);
  const items = near.map((other, i) => [nodeLink(other), note(cosine(i))]);
  showDetails(nameOf(row), facts, "Nearest nodes, by cosine", items, focus);
  pickOnMap({ row });
}

function growthText({ size, newcomers, sizes }) {
  const change = sizes.at(-1) - sizes.at(-2);
  const step = sizes.length > 1 && `${change < 0 ? "−" : "+"}${number(Math.abs(change))} in the last step`;
  const added = newcomers ? `${counted(newcomers, "newcomer")} (${percent(newcomers / size)})` : "no newcomers";
  return [step, added].filter(Boolean);
}

const labelsText = ({ labels, size }) =>
  labels.map(([label, count]) => `${cut(content.labels[label], 40)} (${percent(count / size)})`).join(", ");

function showCluster(id) {
  const cluster = clusters.get(id);
  const facts = {
    Size: counted(cluster.size, "node"),
    Growth: growthText(cluster).join("; "),
    "Size by step": cluster.sizes.length > 1 && cluster.sizes.map(number).join(" → "),
    Labels: labelsText(cluster),
  };
  const members = cluster.typical.map((row) => nodeLink(row));
  showDetails([swatch(colourOf(id)), `Cluster ${id}`], facts, "Most typical members", members, true);
  pickOnMap({ cluster: id });
}

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
let searched; // Each node's id and name, without case or accents.

/** Return the rows that match: an exact id first, then whole words, beginnings and the rest. */
function search(query) {
  searched ??= nodes.ids.map((id, row) => folded(`\n${id}\n${nodes.names?.[row] ?? ""}\n`));
  const wanted = folded(query.trim()), [exact, whole, start, rest] = [[], [], [], []];
  searched.forEach((text, row) => {
    if (!text.includes(wanted)) return;
    if (nodes.ids[row] === query) exact.push(row);
    else (text.includes(`\n${wanted}\n`) ? whole : text.includes(`\n${wanted}`) ? start : rest).push(row);
  });
  return exact.concat(whole, start, rest);
}

function startPanels() {
  const box = byId("search");
  function list(rows, message) {
    byId("found").textContent = message;
    byId("matches").replaceChildren(...rows.map((row) => {
      const choose = () => (list([], ""), showNode(row, true));
      const id = nameOf(row) !== nodes.ids[row] && [" ", note(cut(nodes.ids[row], 30))];
      return element("li", {}, link(choose, cut(nameOf(row)), id));
    }));
  }
  box.oninput = () => {
    if (!box.value) return list([], "");
    const rows = search(box.value);
    const where = nodes.ids.length < content.total ? " in this page's sample" : "";
    list(rows.slice(0, MOST_MATCHES), `${rows.length ? counted(rows.length, "node") : "No node"} found${where}.`);
  };
  byId("search-form").onsubmit = (event) => {
    event.preventDefault();
    byId("matches").querySelector("button")?.click();
  };

  const labelled = content.labels.length > 0;
  const titles = ["Cluster", "Size", "Growth", "Most typical members", ...(labelled ? ["Commonest labels"] : [])];
  pagedTable(byId("clusters"), titles, content.clusters, (cluster) => [
    clusterLink(cluster.id),
    number(cluster.size),
    growthText(cluster).map((line) => element("div", {}, line)),
    joined(cluster.typical.slice(0, 3).map((row) => nodeLink(row, 40))),
    ...(labelled ? [labelsText(cluster)] : []),
  ]);
}
