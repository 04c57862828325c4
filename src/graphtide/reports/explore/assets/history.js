// How the clusters flowed from one saved clustering to the next, and the events on the way.

const NEWCOMERS = -1, OTHERS = -2;

const stepText = ({ version, time }) =>
  typeof time === "string" ? time.slice(0, 10) : String(time ?? `version ${version}`);

function eventText({ event, cluster, parents }) {
  const others = joined(parents.filter((id) => id !== cluster).map(clusterLink));
  if (event === "split") return ["split from ", others];
  if (event === "merged") return ["took in ", others];
  return event === "born" ? "was born" : "ended";
}

/** Return the outline of a band from [x, top, size] to another such. */
function bandOutline([x0, top0, size0], [x1, top1, size1]) {
  const shares = Array.from({ length: 17 }, (_, i) => i / 16);
  const eased = (from, to) => shares.map((t) => from + (to - from) * t * t * (3 - 2 * t));
  const x = shares.map((t) => x0 + (x1 - x0) * t);
  return { x: [...x, ...[...x].reverse()], y: [...eased(top0, top1), ...eased(top1 + size1, top0 + size0)] };
}

function drawFlows({ steps, boxes, bands }) {
  const name = (id) => ({ [NEWCOMERS]: "newcomers", [OTHERS]: "other clusters" })[id] ?? `cluster ${id}`;
  const half = 0.012 * (steps.length - 1), height = Math.max(...boxes.map(([, , size, top]) => top + size));
  const area = (outline, fillcolor, text) => ({
    ...outline, fillcolor, text, type: "scatter", mode: "none", fill: "toself", hoveron: "fills", hoverinfo: "text",
  });
  // Bands too thin to see are left out, since each is a trace of its own.
  const traces = bands.filter(([, , , count]) => count > height / 1500).map(([step, source, target, count, from, to]) => {
    const start = source === NEWCOMERS ? [step - 0.6, to, 0] : [step - 1 + half, from, count];
    const colour = source === NEWCOMERS ? `${colourOf(target)}33` : `${colourOf(source)}77`;
    const text = `${counted(count, "node")}: ${name(source)} to ${name(target)}`;
    return area(bandOutline(start, [step - half, to, count]), colour, text);
  });
  const annotations = [], seen = new Set();
  for (const [step, cluster, size, top] of boxes) {
    const outline = bandOutline([step - half, top, size], [step + half, top, size]);
    traces.push(area(outline, colourOf(cluster), `${name(cluster)}: ${counted(size, "node")}`));
    const last = step === steps.length - 1;
    if (cluster !== OTHERS && (last || !seen.has(cluster)) && size > height / 70) {
      const side = last ? { x: step + half, xanchor: "left" } : { x: step - half, xanchor: "right" };
      annotations.push({ ...side, y: top + size / 2, text: String(cluster), showarrow: false });
    }
    seen.add(cluster);
  }
  const xaxis = {
    tickvals: steps.map((_, step) => step), ticktext: steps.map(stepText), side: "top", showgrid: false,
    zeroline: false, fixedrange: true, range: [-4 * half, steps.length - 1 + 4 * half],
  };
  const layout = {
    xaxis, yaxis: { range: [height, 0], visible: false, fixedrange: true }, annotations,
    showlegend: false, margin: { l: 10, r: 10, t: 30, b: 5 }, font: { color: "#1c2128" },
  };
  return Plotly.newPlot(byId("flows"), traces, layout, { displayModeBar: false, responsive: true });
}

async function startHistory() {
  const { history } = content;
  if (!history) return;
  byId("history").hidden = false;
  byId("flows-note").textContent = history.note;
  if (history.events.length) {
    pagedTable(byId("events"), ["When", "Cluster", "What happened"], history.events, (event) => [
      stepText(event), clusterLink(event.cluster), eventText(event),
    ]);
  } else {
    byId("events").append(note("No cluster was born, split, merged or ended."));
  }
  await drawFlows(history);
}
