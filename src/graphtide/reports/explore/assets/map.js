// The map. It draws the first nodes that lie in view, and nodes come in random order: so it shows
// a fair sample, which fills in as the reader zooms.

const MOST_NUMBERED = 25;
const RAMP = [
  "#440154", "#482878", "#3e4989", "#31688e", "#26828e", "#1f9e89", "#35b779", "#6ece58", "#b5de2b", "#fde725",
]; // Viridis.
const WHOLE = { x: [-0.04, 1.04], y: [-0.04, 1.04] };
// Without a graphics card Plotly draws each dot as an element, and can keep up with fewer.
const accelerated = !!element("canvas").getContext("webgl", { failIfMajorPerformanceCaveat: true });
const mostDrawn = content.most_drawn[accelerated ? "webgl" : "svg"];
const map = byId("map");
let view = WHOLE, picked = {};

const legendItem = (...children) => element("li", {}, children);

function byRamp(values, [low, high], [lowText, highText], missing) {
  const ramp = element("span", { className: "ramp", style: `background: linear-gradient(90deg, ${RAMP})` });
  const step = (value) => Math.round(((RAMP.length - 1) * (value - low)) / (high - low || 1));
  return {
    colour: (row) => RAMP[step(values[row])] ?? grey,
    legend: () => [
      legendItem(lowText, ramp, highText),
      values.some(Number.isNaN) && legendItem(swatch(grey), missing),
    ],
  };
}

const colourings = {
  cluster: () => ({
    colour: (row) => colourOf(nodes.cluster[row]),
    legend: () => [
      content.clusters.slice(0, palette.length).map(({ id }) => legendItem(clusterLink(id))),
      clusters.size > palette.length && legendItem("colours repeat; the numbers are on the map"),
    ],
  }),
  label: () => ({
    colour: (row) => palette[labelsOf(row)[0]] ?? grey,
    legend: () => [
      content.labels.slice(0, palette.length).map((text, i) => legendItem(swatch(palette[i]), cut(text, 30))),
      legendItem(swatch(grey), "other or none"),
    ],
  }),
  age: () =>
    content.time
      ? byRamp(nodes.age, content.ages, content.ages.map((t, i) => (i ? "" : "first edge ") + timeText(t)), "no time")
      : byRamp(nodes.age, content.ages, ["there at the fit", "added last"]),
  confidence: () => byRamp(nodes.confidence, [0, 1], ["confidence 0", "1"]),
};

const within = (x, y) => x >= view.x[0] && x <= view.x[1] && y >= view.y[0] && y <= view.y[1];

/** Return a trace for each colour among the rows. Plotly is slow with a colour for each dot. */
function dots(rows, colourOfRow, marker) {
  const groups = new Map();
  for (const row of rows) {
    const color = colourOfRow(row);
    (groups.get(color) ?? groups.set(color, []).get(color)).push(row);
  }
  return [...groups].sort((a, b) => b[1].length - a[1].length).map(([color, some]) => ({
    type: accelerated ? "scattergl" : "scatter", mode: "markers", hoverinfo: "none",
    customdata: some, marker: { ...marker, color },
    x: some.map((row) => nodes.x[row]), y: some.map((row) => nodes.y[row]),
  }));
}

/** Return the largest clusters in view whose numbers do not cover each other. */
function numberedClusters() {
  const apart = (values, [low, high], pixels, a, b) => (Math.abs(values[a] - values[b]) * pixels) / (high - low) > 22;
  const { clientWidth, clientHeight } = map, kept = [];
  for (const cluster of content.clusters) {
    const row = cluster.middle;
    if (kept.length === MOST_NUMBERED || row == null || !within(nodes.x[row], nodes.y[row])) continue;
    const clear = ({ middle }) =>
      apart(nodes.x, view.x, clientWidth, row, middle) || apart(nodes.y, view.y, clientHeight, row, middle);
    if (kept.every(clear)) kept.push(cluster);
  }
  return kept;
}

function drawMap() {
  const colouring = colourings[byId("colour").value](), rows = [];
  let inView = 0;
  for (let row = 0; row < nodes.ids.length; row++) {
    if (within(nodes.x[row], nodes.y[row]) && inView++ < mostDrawn) rows.push(row);
  }
  const size = Math.max(4, Math.min(11, (0.42 * map.clientWidth) / Math.sqrt(rows.length)));
  const faint = (row) => picked.cluster != null && nodes.cluster[row] !== picked.cluster;
  const outline = (width) => ({ color: "#1c2128", width });
  const some = (inferred) => rows.filter((row) => !faint(row) && nodes.inferred[row] === inferred);
  const chosen = picked.row == null ? [] : [picked.row];
  const traces = [
    dots(rows.filter(faint), () => "#e6e8eb", { size }),
    dots(some(0), colouring.colour, { size }),
    dots(some(1), colouring.colour, { size: size + 1, symbol: "diamond-open", line: { width: 1.2 } }),
    dots(chosen.flatMap(nearestOf), colouring.colour, { size: size + 5, line: outline(2) }),
    dots(chosen, () => "#fff", { size: 22, symbol: "star", line: outline(2) }),
  ].flat();
  const numbered = byId("colour").value === "cluster" ? numberedClusters() : [];
  const annotations = numbered
    .map(({ id, middle }) => ({
      x: nodes.x[middle], y: nodes.y[middle], text: String(id), showarrow: false,
      bgcolor: "rgba(255,255,255,.85)", bordercolor: colourOf(id), font: { size: 12, color: "#1c2128" },
    }));
  const axis = (range) => ({ range: [...range], visible: false });
  const layout = {
    xaxis: axis(view.x), yaxis: axis(view.y), annotations, showlegend: false,
    margin: { l: 0, r: 0, t: 0, b: 0 }, dragmode: "pan", hovermode: "closest",
  };
  const marks = nodes.inferred.includes(1) && legendItem(swatch("#fff", "new"), "newcomer");
  byId("legend").replaceChildren(...element("ul", {}, colouring.legend(), marks).children);
  byId("drawn").textContent = rows.length < inView
    ? `Showing a random sample of ${number(rows.length)} of the ${number(inView)} nodes in view. Zoom in for more.`
    : `Showing all ${counted(inView, "node")} in view.`;
  const options = { scrollZoom: true, displayModeBar: false, responsive: true, doubleClick: false };
  return Plotly.react(map, traces, layout, options);
}

/** Scale the view by `factor`, and move it by fractions of its size. */
function moveView(factor, right = 0, up = 0) {
  const moved = ([low, high], shift) =>
    [-0.5, 0.5].map((side) => (low + high) / 2 + (high - low) * (shift + side * factor));
  showView({ x: moved(view.x, right), y: moved(view.y, up) });
}

function showView(next) {
  view = next;
  drawMap();
}

/** Mark a node or a cluster, and show the whole map if it is out of view. */
function pickOnMap(choice, wanted = view) {
  picked = choice;
  const row = choice.row ?? clusters.get(choice.cluster)?.middle;
  showView(row == null || within(nodes.x[row], nodes.y[row]) ? wanted : WHOLE);
}

async function startMap() {
  const names = Object.keys(colourings).filter((name) => name !== "label" || content.labels.length);
  byId("colour").append(...names.map((name) => element("option", {}, name)));
  byId("colour").onchange = drawMap;
  const keys = {
    "+": () => moveView(0.6), "=": () => moveView(0.6), "-": () => moveView(1 / 0.6), 0: () => pickOnMap({}, WHOLE),
    ArrowLeft: () => moveView(1, -0.2), ArrowRight: () => moveView(1, 0.2),
    ArrowUp: () => moveView(1, 0, 0.2), ArrowDown: () => moveView(1, 0, -0.2),
  };
  for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["reset", 0]]) byId(id).onclick = keys[key];
  map.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  await drawMap();
  map.on("plotly_relayout", () => showView({ x: map.layout.xaxis.range, y: map.layout.yaxis.range }));
  map.on("plotly_click", ({ points }) => showNode(points[0].customdata));
  map.on("plotly_unhover", () => (byId("tip").hidden = true));
  map.on("plotly_hover", ({ points: [{ customdata: row }] }) => {
    byId("tip").textContent = `${cut(nameOf(row))} · cluster ${nodes.cluster[row]}`;
    byId("tip").hidden = false;
  });
}
