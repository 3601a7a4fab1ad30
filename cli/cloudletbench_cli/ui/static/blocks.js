// The lines and tables that a command prints, as the server hands them over.

import { h } from "./dom.js";

const line = (pieces) => pieces.map(({ text, tones }) => h(["span", ...tones].join("."), {}, text));

export function blocks(all) {
  return h(
    "div.blocks",
    {},
    all.map((block) => (block.rows.length ? table(block) : block.line.length > 0 && h("p", {}, line(block.line)))),
  );
}

function table({ line: title, headings, numeric, rows }) {
  const cell = (tag, content, column) => h(numeric[column] ? `${tag}.number` : tag, {}, content);
  return h(
    "div.scroll",
    {},
    h(
      headings.length ? "table" : "table.pairs",
      {},
      title.length > 0 && h("caption", {}, line(title)),
      headings.length > 0 &&
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            headings.map((text, column) => cell("th", text, column)),
          ),
        ),
      h(
        "tbody",
        {},
        rows.map((row) =>
          h(
            "tr",
            {},
            row.map((pieces, column) => cell("td", line(pieces), column)),
          ),
        ),
      ),
    ),
  );
}
