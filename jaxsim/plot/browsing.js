// Looks up the numbers that browsing.py packed, and hands them to Plotly.
// A "place" is a Map from each dimension's name to an index along it.
"use strict";
const byId = (id) => document.getElementById(id);
const ARRAYS = { f8: Float64Array, f4: Float32Array, u4: Uint32Array, u1: Uint8Array };
const sweep = JSON.parse(byId("sweep").textContent, (_, value) => (value?.base64 === undefined ? value : unpacked(value)));
const axes = new Map(sweep.axes.map((axis) => [axis.name, axis]));
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };
const MARGIN = { t: 25, r: 15, b: 45, l: 60 };

// Where the sliders stand. A course starts at its end.
const here = new Map(sweep.axes.map(({ name, labels }) => [name, name === "round" ? labels.length - 1 : 0]));
let result, x, y, clicked;

function unpacked({ kind, base64 }) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[kind](bytes.buffer);
}

const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;"); // Plotly reads tags
const indices = (dim) => [...axes.get(dim).labels.keys()];
const dimsOf = (shown) => [...sweep.design, ...shown.inner];
const axesOf = (dims) => sweep.axes.filter((axis) => dims.includes(axis.dim));
const offset = (dims, place) => dims.reduce((sum, dim) => sum * axes.get(dim).labels.length + place.get(dim), 0);
const named = (dims, place) => axesOf(dims).map((axis) => `${axis.name} = ${axis.labels[place.get(axis.dim)]}`).join(", ");
const isColumn = (axis) => axis.name !== axis.dim; // of a table whose points fill no grid
const rank = (axis) => (axis.name === "point" ? 2 : +!sweep.design.includes(axis.dim)); // fields are offered first

function along(shown, statistic, dim, place) {
  const moving = new Map(place), dims = dimsOf(shown);
  return indices(dim).map((index) => shown[statistic][offset(dims, moving.set(dim, index))]);
}

function reading(place) {
  const point = offset(sweep.design, place), at = offset(dimsOf(result), place);
  const mean = result.mean[at], runs = result.runs[at];
  const error = result.error[at] < 1e-14 * Math.abs(mean) ? 0 : result.error[at]; // equal runs leave only rounding
  if (sweep.valid && !sweep.valid[point]) return "skipped: the model refuses these values";
  if (Number.isNaN(mean)) return `${result.name}: no value`;
  const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(error)), 0), 100); // to the error's second digit
  const value = error > 0 ? `${mean.toFixed(decimals)} ± ${error.toFixed(decimals)}`
    : `${+mean.toPrecision(7)}${error === 0 ? " ± 0" : ", error unknown"}`;
  const short = sweep.precise && !sweep.precise[point] ? "; short of the precision asked for" : "";
  return `${result.name}: ${value} (${runs.toLocaleString("en")} run${runs === 1 ? "" : "s"}${short})`;
}

// A heatmap's cells are evenly spaced, so its axes name their indices.
function scale(axis, evenly) {
  const layout = { title: { text: plain(axis.name) }, type: "linear", automargin: true, zeroline: false, showgrid: false };
  if (axis.numeric && !evenly) return layout;
  const ticks = [...new Map(axis.labels.map((label, index) => [evenly ? index : axis.places[index], plain(label)]))];
  const kept = ticks.filter((_, index) => index % Math.ceil(ticks.length / (axis.numeric ? 11 : 25)) === 0);
  return { ...layout, tickvals: kept.map((tick) => tick[0]), ticktext: kept.map((tick) => tick[1]) };
}

const withErrors = (shown, axis, place) => ({
  x: axis.places,
  y: along(shown, "mean", axis.dim, place),
  error_y: { array: along(shown, "error", axis.dim, place), thickness: 1, width: 0, color: "#000" },
  mode: axis.numeric && !isColumn(axis) && axis.name !== "point" ? "lines+markers" : "markers",
  marker: { color: sweep.colours.line },
});

// The map's traces, its vertical axis, and the place of a point that Plotly reports.
function map() {
  const [low, high] = (byId("fixed").checked && result.range) || [];
  const at = (across, up) => (y ? new Map(here).set(y.dim, up) : new Map(here)).set(x.dim, across);
  const colours = { colorscale: "Viridis", colorbar: { title: { text: plain(result.name), side: "right" } } };
  if (!y) {
    const range = low < high ? [low - (high - low) / 10, high + (high - low) / 10] : undefined;
    const up = { title: { text: plain(result.name) }, automargin: true, range };
    return [withErrors(result, x, here), up, (point) => at(point.pointNumber)];
  }
  if (!isColumn(x) && !isColumn(y)) {
    const z = indices(y.dim).map((up) => along(result, "mean", x.dim, at(0, up)));
    return [{ type: "heatmap", z, zmin: low, zmax: high, ...colours }, scale(y, true), (point) => at(point.x, point.y)];
  }
  const places = indices(x.dim).flatMap((across) => (x.dim === y.dim ? [across] : indices(y.dim)).map((up) => at(across, up)));
  const [across, up] = [x, y].map((axis) => places.map((place) => axis.places[place.get(axis.dim)]));
  const means = places.map((place) => result.mean[offset(dimsOf(result), place)]);
  const color = means.map((mean) => (Number.isNaN(mean) ? sweep.colours.none : mean));
  const hidden = places.length - new Set(across.map((value, index) => `${value} ${up[index]}`)).size;
  if (hidden) byId("note").textContent = `${hidden} points lie behind others. To see each, put point on an axis.`;
  const marker = { size: 10, color, cmin: low, cmax: high, ...colours };
  return [{ x: across, y: up, mode: "markers", marker }, scale(y), (point) => places[point.pointNumber]];
}

async function drawMap() {
  if (!x) return drawDetails((clicked = here)); // a single point with single numbers
  byId("note").textContent = "";
  const [trace, yaxis, placeOf] = map(), isHeatmap = trace.type === "heatmap", tip = byId("reading");
  const layout = { xaxis: scale(x, isHeatmap), yaxis, margin: MARGIN, plot_bgcolor: isHeatmap ? sweep.colours.none : "#fff" };
  layout.uirevision = JSON.stringify([result.name, x.name, y?.name]); // a zoom outlasts the sliders
  const figure = await Plotly.react("map", [{ ...trace, hoverinfo: "none" }], layout, CONFIG);
  for (const event of ["plotly_hover", "plotly_unhover", "plotly_click"]) figure.removeAllListeners(event);
  figure.on("plotly_hover", ({ points, event }) => {
    const place = placeOf(points[0]);
    Object.assign(tip, { hidden: false, textContent: `${named([x.dim, y?.dim], place)}\n${reading(place)}` });
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - 410)}px`;
    tip.style.top = `${event.clientY + 14}px`;
  });
  figure.on("plotly_unhover", () => (tip.hidden = true));
  figure.on("plotly_click", ({ points }) => drawDetails((clicked = placeOf(points[0]))));
  if (!sweep.design.length) clicked ??= here;
  if (clicked) drawDetails(new Map([...here].map(([dim, index]) => [dim, dim === x.dim || dim === y?.dim ? clicked.get(dim) : index])));
}

function drawDetails(place) {
  byId("clicked").textContent = [named(dimsOf(result), place), reading(place)].filter(Boolean).join(" — ");
  for (const old of document.querySelectorAll("#details figure > div")) Plotly.purge(old);
  byId("details").replaceChildren();
  const point = offset(sweep.design, place);
  if (sweep.valid && !sweep.valid[point]) return;
  const panel = (caption, trace, xaxis, up) => {
    const figure = add(byId("details"), "figure");
    add(figure, "figcaption", { textContent: caption });
    Plotly.newPlot(add(figure, "div"), [trace], { xaxis, yaxis: { title: { text: plain(up) }, automargin: true }, margin: MARGIN }, CONFIG);
  };
  if (result.counts) {
    const [low, high] = result.ends.subarray(2 * point), width = (high - low) / result.bins;
    const counts = [...result.counts.subarray(point * result.bins, point * result.bins + (width ? result.bins : 1))];
    const bars = { type: "bar", x: counts.map((_, bin) => low + (bin + 0.5) * width), y: counts, marker: { color: sweep.colours.line } };
    const when = result.inner.length ? `, in round ${axes.get("round").labels.at(-1)}` : "";
    panel(`${result.name} between runs${when}`, bars, { title: { text: plain(result.name) } }, "runs");
  }
  for (const shown of [result, ...sweep.results.filter((other) => other !== result && other.inner.length === 1)]) {
    for (const dim of shown.inner) {
      const others = named(shown.inner.filter((other) => other !== dim), place);
      const trace = { ...withErrors(shown, axes.get(dim), place), type: dim === "round" ? "scatter" : "bar" };
      if (dim === "bin") trace.offset = 0; // a bin is named by its left edge
      panel(`${shown.name} by ${dim}${others && `, at ${others}`}`, trace, scale(axes.get(dim)), shown.name);
    }
  }
}

function offer(id, choices, chosen) {
  const options = choices.map((choice, index) => new Option(choice?.name ?? "the result", index, false, choice === chosen));
  byId(id).replaceChildren(...options);
  byId(id).onchange = () => choose({ [id]: choices[byId(id).value] ?? null });
}

// Take a new result or axis, keep the others where they still fit, and rebuild the controls.
function choose(change) {
  const before = { x, y };
  ({ result, x, y } = { result, x, y, ...change });
  if (x && x === y) ({ x, y } = { x: before.y ?? undefined, y: before.x, ...change }); // the axes trade places
  const choices = axesOf(dimsOf(result)).sort((a, b) => rank(a) - rank(b));
  if (!choices.includes(x)) x = choices.find((axis) => axis !== y) ?? choices[0];
  if (y !== null && (!choices.includes(y) || y === x)) y = choices.find((axis) => axis !== x);
  offer("result", sweep.results, result);
  offer("x", choices, x);
  offer("y", [...choices, undefined], y ?? undefined);
  byId("map").hidden = !x;
  byId("sliders").replaceChildren();
  for (const dim of dimsOf(result).filter((dim) => dim !== x.dim && dim !== y?.dim)) {
    const label = add(byId("sliders"), "label"), text = add(label, "span", { textContent: named([dim], here) });
    const slider = add(label, "input", { type: "range", max: indices(dim).length - 1, value: here.get(dim) });
    slider.dataset.axis = dim;
    slider.oninput = () => {
      text.textContent = named([dim], here.set(dim, +slider.value));
      drawMap();
    };
  }
  drawMap();
}

byId("about").textContent = sweep.about;
byId("fixed").onchange = drawMap;
choose({ result: sweep.results[0] });
