// Draws one live chart as SVG.

import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [600, 190];
const PLOT = { left: 46, right: WIDTH - 14, top: 10, bottom: HEIGHT - 26 };
const COLOURS = 6;
const MOST_IN_LEGEND = 8;
const MOST_CATEGORY_LABELS = 8;

const short = (number) => Number(number.toPrecision(4)).toLocaleString("en", { maximumSignificantDigits: 4 });

/** Round numbers that span low to high. */
function ticks(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step) - first);
  return Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
}

function scale(marks, from, to) {
  return (value) => from + ((value - marks[0]) / (marks.at(-1) - marks[0])) * (to - from);
}

const span = (values) =>
  values.reduce(([low, high], one) => [Math.min(low, one), Math.max(high, one)], [values[0], values[0]]);
const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
const colour = (index) => `series-${index % COLOURS}`;

export function chart({ title, unit, series, style, categories, dotted, run }) {
  const entries = Object.entries(series).filter(([, points]) => points.length);
  const points = entries.flatMap(([, own]) => own);
  const levels = ticks(...span([0, ...points.map(([, y]) => y)]));
  const y = scale(levels, PLOT.bottom, PLOT.top);
  const grid = levels.map((level) => [
    svg("line", { x1: PLOT.left, x2: PLOT.right, y1: y(level), y2: y(level) }),
    label(short(level), PLOT.left - 6, y(level) + 4, "end"),
  ]);
  const marks = style === "bars" ? bars(entries, categories, y) : lines(entries, points, dotted, y);
  const inWords = entries
    .slice(0, MOST_IN_LEGEND)
    .map(([name, own]) => `${name} ${short(own.at(-1)[1])} ${unit}`);
  return h(
    "figure.card.chart",
    {},
    h("figcaption", {}, h("strong", {}, title), unit && ` (${unit})`, h("span.hint", {}, run)),
    svg(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": `${title}. Latest: ${inWords.join(", ")}`,
      },
      grid,
      marks,
    ),
    h(
      "p.legend",
      {},
      entries
        .slice(0, MOST_IN_LEGEND)
        .map(([name], index) => h("span", {}, h(`span.swatch.${colour(index)}`), name)),
      entries.length > MOST_IN_LEGEND && `and ${entries.length - MOST_IN_LEGEND} more`,
    ),
  );
}

function lines(entries, points, dotted, y) {
  const times = ticks(...span(points.map(([time]) => time)));
  const x = scale(times, PLOT.left, PLOT.right);
  const line = ([name, own], index) =>
    svg(
      "g",
      { class: colour(index) },
      dotted.includes(name) || own.length === 1
        ? own.map(([time, value]) => svg("circle", { cx: x(time), cy: y(value), r: 2.6 }))
        : svg("polyline", { points: own.map(([time, value]) => `${x(time)},${y(value)}`).join(" ") }),
    );
  return [times.map((time) => label(`${short(time)} s`, x(time), HEIGHT - 8, "middle")), entries.map(line)];
}

function bars(entries, categories, y) {
  const pitch = (PLOT.right - PLOT.left) / categories.length;
  const width = (0.76 * pitch) / entries.length;
  const height = (value) => Math.max(1.5, y(0) - y(value)); // So that zero differs from no figure.
  const every = Math.ceil(categories.length / MOST_CATEGORY_LABELS);
  const bar =
    (name, index) =>
    ([place, value]) =>
      svg(
        "rect",
        {
          x: PLOT.left + (place + 0.12) * pitch + index * width,
          y: y(0) - height(value),
          width: 0.92 * width,
          height: height(value),
        },
        svg("title", {}, `${categories[place]}, ${name}: ${short(value)}`),
      );
  return [
    categories.map(
      (name, place) =>
        place % every === 0 &&
        label(name.slice(0, 12), PLOT.left + (place + 0.5) * pitch, HEIGHT - 8, "middle"),
    ),
    entries.map(([name, own], index) => svg("g", { class: colour(index) }, own.map(bar(name, index)))),
  ];
}
