// Part of draw-dashboard.sh: gets each query's series, hands them to the page, and takes its picture.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { chromium } from 'playwright-core';

const text = { type: 'string' };
const { values: given, positionals: [file, png, prometheus] } = parseArgs({
  allowPositionals: true,
  options: { from: text, to: text, sections: text, width: text, var: { ...text, multiple: true }, unfold: { type: 'boolean' } },
});
const dashboard = JSON.parse(readFileSync(file, 'utf8'));
const SCRAPE_SECONDS = 2;
const end = Number(given.to ?? Date.now() / 1000);
const start = Number(given.from ?? end - 900);
const variables = {
  ...Object.fromEntries(dashboard.templating.list.map(({ name, allValue }) => [name, allValue])),
  ...Object.fromEntries((given.var ?? []).map((pair) => pair.split('='))),
};

// Over a short range, the step is the scrape interval or the query's minimum, and $__rate_interval four of them.
async function seriesOf({ expr, instant, interval, refId, legendFormat }) {
  const step = parseInt(interval ?? SCRAPE_SECONDS);
  const known = { ...variables, __rate_interval: `${4 * step}s` };
  const query = expr.replace(/\$([a-z_]+)/g, (_, name) => known[name]);
  const body = new URLSearchParams(instant ? { query, time: end } : { query, start: start - (start % step), end, step });
  const response = await fetch(`${prometheus}/api/v1/${instant ? 'query' : 'query_range'}`, { method: 'POST', body });
  if (!response.ok) throw new Error(`${query}: ${await response.text()}`);
  return (await response.json()).data.result.map(({ metric, values, value }) => ({
    refId, step, name: legendFormat.replace(/{{(\w+)}}/g, (_, key) => metric[key] ?? '').replace(/ +/g, ' ').trim(),
    points: values ?? [value],
  }));
}

// Opening a row pushes down what follows it.
function visible() {
  const panels = [];
  let [rows, pushed] = [0, 0];
  for (const panel of dashboard.panels) {
    if (panel.type === 'row' && ++rows > Number(given.sections ?? Infinity)) break;
    const inside = given.unfold ? panel.panels ?? [] : [];
    const shown = [{ ...panel, collapsed: panel.collapsed && !given.unfold }, ...inside];
    panels.push(...shown.map((each) => ({ ...each, gridPos: { ...each.gridPos, y: each.gridPos.y + pushed } })));
    pushed += Math.max(0, ...inside.map(({ gridPos: { y, h } }) => y + h - panel.gridPos.y - 1));
  }
  return panels;
}

const panels = visible();
for (const panel of panels) panel.series = (await Promise.all((panel.targets ?? []).map(seriesOf))).flat();

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
try {
  const page = await browser.newPage({ viewport: { width: Number(given.width ?? 1600), height: 200 } });
  const failed = new Promise((_, reject) => page.on('pageerror', reject));
  // Grafana's code reads localStorage, which a blank page may not. No request leaves the browser.
  await page.route('**', (route) => (route.request().isNavigationRequest()
    ? route.fulfill({ contentType: 'text/html', body: '<!doctype html><meta charset="utf-8"><div id="root"></div>' })
    : route.abort()));
  await page.route('**/Inter-*', (route) => {
    const font = route.request().url().includes('Medium') ? 'Inter:medium' : 'Inter';
    return route.fulfill({ path: execFileSync('fc-match', ['--format=%{file}', font], { encoding: 'utf8' }) });
  });
  await page.goto('http://localhost/');
  await page.addStyleTag({ path: fileURLToPath(new URL('page.css', import.meta.url)) });
  await page.addScriptTag({ path: fileURLToPath(new URL('page.js', import.meta.url)) });
  await page.evaluate((input) => window.draw(input), { panels, start, end });
  await Promise.race([failed, page.waitForFunction(() => window.isDrawn())]);
  await page.waitForTimeout(500); // Legends are measured, and the plots then resized.
  await page.screenshot({ path: png, fullPage: true });
  console.log(JSON.stringify(await page.evaluate(() => window.drawn())));
} finally {
  await browser.close();
}
