// Draws the document in #data. Text from the profile only ever becomes text nodes.
"use strict";

const PAGE_SIZE = 40;
const PLOT = { width: 400, height: 250, left: 46, right: 18, top: 10, bottom: 24 };
const VERDICTS = { gain: "Finding", "no-gain": "No gain", contention: "Contention", unclear: "Unclear" };
const ORDERS = {
  rank: (a, b) => a.rank - b.rank,
  slope: (a, b) => b.slope - a.slope,
  samples: (a, b) => b.sample_share - a.sample_share,
  contention: (a, b) => (a.slope_high ?? 1e9) - (b.slope_high ?? 1e9),
  location: (a, b) => a.location.localeCompare(b.location, "en", { numeric: true }),
};

const byId = (id) => document.getElementById(id);

// Shows control characters, and bytes that were not UTF-8, as the terminal report does.
function printable(text) {
  return text.replace(/[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\uef80-\uefff]/g, (character) => {
    const code = character.charCodeAt(0);
    const bytes = code >= 0xef80 ? [code - 0xef00] : [...new TextEncoder().encode(character)];
    return bytes.map((byte) => "\\x" + byte.toString(16).padStart(2, "0")).join("");
  });
}

const report = JSON.parse(byId("data").textContent, (_, value) =>
  typeof value === "string" ? printable(value) : value);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function fixed(value, places) {
  const text = Math.abs(value).toFixed(places);
  return (value < 0 && Number(text) !== 0 ? "−" : "") + text;
}

const percent = (fraction, places = 1) => fixed(100 * fraction, places) + "%";
const signed = (fraction) => (fraction >= 0.0005 ? "+" : "") + percent(fraction);
const range = (point) => (point.low === null ? "no interval" : `${fixed(100 * point.low, 1)} to ${percent(point.high)}`);
const faster = (result) => (result.kind === "wait" ? "shorter" : "faster");

// One scale for all plots of a point, so that they compare by eye. Noise does not stretch it.
function scaleFor(results) {
  const clear = results.filter((result) => result.verdict !== "unclear");
  let low = 0;
  let high = 0.1;
  for (const point of (clear.length ? clear : results).flatMap((result) => result.curve)) {
    const margin = Math.min(point.low === null ? 0 : point.program_speedup - point.low, 0.1);
    low = Math.max(Math.min(low, point.program_speedup - margin), -0.5);
    high = Math.min(Math.max(high, point.program_speedup + margin), 1);
  }
  const step = [0.02, 0.05, 0.1, 0.2].find((size) => (high - low) / size <= 6) ?? 0.5;
  low -= step / 3;
  high += step / 3;
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  const x = (speedup) => PLOT.left + speedup * (PLOT.width - PLOT.left - PLOT.right);
  const y = (gain) => PLOT.top + ((high - Math.min(Math.max(gain, low), high)) / (high - low)) * (PLOT.height - PLOT.top - PLOT.bottom);
  return { low, high, ticks, x, y, path: (pairs) => pairs.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") };
}

function axes({ ticks, x, y }) {
  return [
    ...ticks.flatMap((gain) => [
      svg("line", { class: gain ? "grid" : "zero", x1: x(0), x2: x(1), y1: y(gain), y2: y(gain) }),
      svg("text", { x: x(0) - 8, y: y(gain) + 4, "text-anchor": "end" }, percent(gain, 0)),
    ]),
    ...[0, 0.25, 0.5, 0.75, 1].map((speedup) =>
      svg("text", { x: x(speedup), y: PLOT.height - 6, "text-anchor": "middle" }, percent(speedup, 0))),
  ];
}

function band(curve, { x, y, path }) {
  const known = curve.filter((point) => point.low !== null);
  const outline = [
    ...known.map((point) => [point.line_speedup, point.high]),
    ...known.map((point) => [point.line_speedup, point.low]).reverse(),
  ];
  return [
    svg("polygon", { class: "band", points: path(outline) }),
    ...known.map(({ line_speedup: at, low, high }) =>
      svg("line", { class: "whisker", x1: x(at), x2: x(at), y1: y(low), y2: y(high) })),
  ];
}

function naiveLine({ sample_share: share, kind }, scale) {
  if (!share || kind === "wait") return null;
  const end = Math.min(1, scale.high / share);
  return svg("polyline", { class: "naive", points: scale.path([[0, 0], [end, end * share]]) });
}

function dot(result, point, scale, caption) {
  const at = { cx: scale.x(point.line_speedup), cy: scale.y(point.program_speedup) };
  const text = `${percent(point.line_speedup, 0)} ${faster(result)}: ${signed(point.program_speedup)}` +
    ` (${range(point)}), ${point.experiments} experiment${point.experiments === 1 ? "" : "s"}`;
  const target = svg("circle", { class: "target", r: 9, tabindex: 0, "aria-label": text, ...at });
  const usual = caption.textContent;
  const offScale = point.program_speedup < scale.low || point.program_speedup > scale.high;
  target.onmouseenter = target.onfocus = () => (caption.textContent = text);
  target.onmouseleave = target.onblur = () => (caption.textContent = usual);
  return [!offScale && svg("circle", { class: point.low === null ? "dot lone" : "dot", r: 3, ...at }), target];
}

function plot(result, scale) {
  const subject = result.kind === "wait" ? "wait" : result.whole_function ? "function" : "line";
  const gain = result.metric === "latency" ? "Latency saved" : "Program speedup";
  const caption = html("figcaption", {}, `${gain} against ${subject} speedup`);
  const line = scale.path(result.curve.map((point) => [point.line_speedup, point.program_speedup]));
  return html("figure", {},
    svg("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "group", "aria-label": caption.textContent },
      ...axes(scale), naiveLine(result, scale), ...band(result.curve, scale),
      svg("polyline", { class: "line", points: line }),
      ...result.curve.slice(1).flatMap((point) => dot(result, point, scale, caption))),
    caption);
}

function figures(result) {
  const figure = (name, value, detail) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value, detail && html("small", {}, detail)));
  const quoted = result.quote;
  const experiments = result.curve.slice(1).reduce((sum, point) => sum + point.experiments, 0);
  return html("dl", { class: "figures" },
    figure(`Gain if ${percent(quoted.line_speedup, 0)} ${faster(result)}${quoted.from_slope ? ", by the slope" : ""}`,
      signed(quoted.program_speedup), range(quoted)),
    figure("Slope", fixed(result.slope, 2),
      result.slope_low !== null && `${fixed(result.slope_low, 2)} to ${fixed(result.slope_high, 2)}`),
    result.sample_share !== null && figure(result.kind === "wait" ? "Of all waits" : "Samples", percent(result.sample_share)),
    figure("Experiments", String(experiments), result.support));
}

function source({ location, source: excerpt }) {
  const lines = (excerpt?.lines ?? []).map((text, index) => {
    const number = excerpt.first + index;
    return html("span", { "data-line": number, class: number === excerpt.line ? "chosen" : "" }, text);
  });
  return html("div", { class: "source" },
    html("div", { class: "path" }, location), lines.length && html("pre", {}, ...lines));
}

function card(result, scale) {
  return html("article", { class: `result ${result.verdict}` },
    html("div", {},
      html("div", { class: "title" },
        html("span", { class: "rank" }, String(result.rank)),
        html("h2", {}, result.location.split("/").pop()),
        result.function && html("code", { class: "function" }, result.function),
        result.kind === "wait" && html("span", { class: "badge" }, result.call ? `Wait in ${result.call}` : "Wait"),
        html("span", { class: "badge" }, VERDICTS[result.verdict])),
      figures(result), result.note && html("p", { class: "note" }, result.note), source(result)),
    plot(result, scale));
}

function matches(result, word) {
  const code = result.source?.lines[result.source.line - result.source.first];
  return [result.location, result.function, result.call, code].some((text) => text?.toLowerCase().includes(word));
}

let limit = PAGE_SIZE;

function draw() {
  const point = report.points[byId("point").value];
  const all = report.results.filter((result) => result.point === point.name && result.metric === point.metric);
  all.forEach((result, index) => (result.rank = index + 1));
  const word = byId("filter").value.trim().toLowerCase();
  const wanted = all
    .filter((result) => matches(result, word) && (!byId("findings").checked || result.verdict === "gain"))
    .sort(ORDERS[byId("sort").value]);
  const scale = scaleFor(all);
  byId("results").replaceChildren(...wanted.slice(0, limit).map((result) => card(result, scale)));
  byId("count").textContent = `Showing ${Math.min(limit, wanted.length)} of ${all.length}.`;
  byId("more").hidden = wanted.length <= limit;
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  byId("theme").onclick = () => setTheme(!dark);
}

function showHeader() {
  if (report.command) document.title = `coztrace: ${report.command}`;
  byId("command").textContent = report.command;
  byId("summary").textContent = report.summary;
  byId("coverage").textContent = `From ${report.coverage}.`;
  byId("warnings").append(...report.warnings
    .filter(({ message }) => message !== report.summary)
    .map(({ kind, message }) => html("li", {}, html("b", {}, kind), message)));
}

function showResults([best]) {
  byId("point").append(...report.points.map((point, index) => html("option", { value: index }, point.summary)));
  byId("point").value = report.points.findIndex((point) => point.name === best.point && point.metric === best.metric);
  for (const id of ["point", "sort", "filter", "findings"]) {
    byId(id).oninput = () => {
      limit = PAGE_SIZE;
      draw();
    };
  }
  byId("more").onclick = () => {
    limit += PAGE_SIZE;
    draw();
  };
  byId("main").hidden = false;
  draw();
}

const darkPreferred = matchMedia("(prefers-color-scheme: dark)");
darkPreferred.onchange = () => setTheme(darkPreferred.matches);
setTheme(darkPreferred.matches);
showHeader();
if (report.results.length) showResults(report.results);
