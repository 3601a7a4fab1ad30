// Draws the live charts, with uPlot.

import { h, put } from "./dom.js";

const HEIGHT = 200;
// Okabe and Ito's, which people with a colour deficiency can tell apart, on light and on dark.
const COLOURS = ["#1f8ad0", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const MOST_IN_LEGEND = 8;
const MOST_NUMBERED_BARS = 18;
const CATEGORY_WIDTH = 70;

const short = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });
const themed = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);

/** By the element that holds each. */
const plots = new Map();
const sizes = new ResizeObserver((changes) => {
  for (const { target, contentRect } of changes) {
    if (contentRect.width) plots.get(target)?.setSize({ width: contentRect.width, height: HEIGHT });
  }
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
  plots.forEach((plot) => plot.redraw()),
);

/** They replace those that were drawn before. */
export function chartsOf(charts) {
  sizes.disconnect();
  plots.forEach((plot) => plot.destroy());
  plots.clear();
  return h("div.charts", {}, charts.map(figure));
}

function figure({ title, unit, series, style, categories, dotted, note, run }) {
  const entries = Object.entries(series).filter(([, points]) => points.length);
  const latest = entries.slice(0, MOST_IN_LEGEND).map(([name, own]) => `${name} ${short(own.at(-1)[1])} ${unit}`);
  const place = h("div.plot", { role: "img", "aria-label": `${title}. Latest: ${latest.join(", ")}` });
  if (entries.length) {
    const { data, ...kind } = style === "bars" ? bars(entries, categories) : lines(entries, dotted);
    plots.set(place, new uPlot(options(entries, unit, kind), data, place));
    sizes.observe(place);
  } else put(place, h("p.hint", {}, "There is no figure yet."));
  return h(
    "figure.card.chart",
    {},
    h("figcaption", {}, h("strong", {}, title), unit && ` (${unit})`, h("span.hint", {}, run)),
    place,
    note && h("p.hint", {}, note),
  );
}

function options(entries, unit, { x, scale, axis, styleOf, hooks }) {
  const rule = { stroke: themed("--line"), width: 1 };
  const plain = { stroke: themed("--muted"), font: "11px system-ui, sans-serif", grid: rule, ticks: rule };
  const series = entries.map(([label], index) => ({
    label,
    stroke: COLOURS[index % COLOURS.length],
    value: (_, value) => (value == null ? "" : `${short(value)} ${unit}`),
    ...styleOf(label, index),
  }));
  return {
    width: 400,
    height: HEIGHT,
    series: [x, ...series],
    scales: {
      x: { time: false, ...scale },
      y: { range: (_, low, high) => [Math.min(0, low), high > 0 ? 1.15 * high : 1] },
    },
    axes: [{ ...plain, size: 32, ...axis }, plain],
    legend: { show: entries.length <= MOST_IN_LEGEND },
    cursor: { y: false, drag: { x: false, y: false } },
    hooks,
  };
}

/** Each series has times of its own. */
function joined(series) {
  const ascending = series.map((points) => points.toSorted(([a], [b]) => a - b));
  return uPlot.join(ascending.map((points) => [points.map(([x]) => x), points.map(([, y]) => y)]));
}

function lines(entries, dotted) {
  return {
    data: joined(entries.map(([, points]) => points)),
    x: { label: "time", value: (_, time) => (time == null ? "" : `${time.toFixed(1)} s`) },
    axis: { values: (_, times) => times.map((time) => `${time} s`) },
    styleOf(label, index) {
      const isDotted = dotted.includes(label) || entries[index][1].length === 1;
      const points = { show: isDotted, size: 5, fill: COLOURS[index % COLOURS.length] };
      return { width: 2, spanGaps: true, points, ...(isDotted && { paths: () => null }) };
    },
  };
}

/** The bars of one category stand side by side around its index. */
function bars(entries, categories) {
  const pitch = 0.8 / entries.length;
  const shifted = entries.map(([, points], index) =>
    points.map(([place, value]) => [place + (index - (entries.length - 1) / 2) * pitch, value]),
  );
  const all = shifted.flat();
  const step = (plot) => Math.ceil((CATEGORY_WIDTH * categories.length) / plot.width);
  const cut = (plot, name) => {
    const most = Math.floor((step(plot) * (plot.width - 60)) / categories.length / 6.5);
    return name.length > most ? `${name.slice(0, most - 1)}…` : name;
  };
  // They also tell a score of zero from no score.
  const numbers = (plot) => {
    Object.assign(plot.ctx, { fillStyle: themed("--ink")(), textAlign: "center", textBaseline: "bottom" });
    for (const [x, y] of all)
      plot.ctx.fillText(y.toFixed(0), plot.valToPos(x, "x", true), plot.valToPos(y, "y", true) - 2);
  };
  return {
    data: joined(shifted),
    x: { label: "domain", value: (_, place) => (place == null ? "" : categories[Math.round(place)]) },
    scale: { range: () => [-0.5, categories.length - 0.5] },
    axis: {
      grid: { show: false },
      splits: (plot) => [...categories.keys()].filter((place) => place % step(plot) === 0),
      values: (plot, places) => places.map((place) => cut(plot, categories[place])),
    },
    styleOf: (_, index) => ({
      fill: COLOURS[index % COLOURS.length],
      points: { show: false },
      paths: uPlot.paths.bars({
        disp: {
          x0: { unit: 1, values: (plot) => plot.data[0].map((x) => x - 0.45 * pitch) },
          size: { unit: 1, values: () => [0.9 * pitch] },
        },
      }),
    }),
    hooks: { draw: all.length <= MOST_NUMBERED_BARS ? [numbers] : [] },
  };
}
