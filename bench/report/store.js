import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fullPage } from './full-page.js';
import { majorOf } from './markdown.js';
import { summarySections } from './summary-page.js';

/** The stored results, a file for each major version of Node, and the two pages that are made from them. */
export class Store {
  #folder;
  #summary;
  #cases;

  constructor(root, cases) {
    this.#folder = join(root, 'bench/results');
    this.#summary = join(root, 'docs/performance.md');
    this.#cases = cases;
  }

  /** One result for each case that still exists, the last one given, in the order of the cases. */
  inOrder(results) {
    return this.#cases.flatMap(({ name }) => results.findLast((each) => each.name === name) ?? []);
  }

  /** Throws what `write` would, before minutes are spent on measuring. */
  checkAccepts(machine, cases) {
    this.#summaryOf([{ ...machine, results: this.#kept(machine, cases) }]);
  }

  /** Stores the results in place of earlier ones of the same cases. Returns the paths of the pages. */
  write(machine, results) {
    const date = new Date().toISOString().slice(0, 10);
    const run = { ...machine, date, results: this.inOrder([...this.#kept(machine, results), ...results]) };
    mkdirSync(this.#folder, { recursive: true });
    writeFileSync(this.#fileOf(machine), jsonOf(run));
    const pages = this.pages();
    for (const [path, text] of pages) writeFileSync(path, text);
    return pages.map(([path]) => relative('.', path));
  }

  /** The path and the text of each page, as the stored results give it. */
  pages() {
    const runs = readdirSync(this.#folder)
      .filter((name) => /^node-\d+\.json$/.test(name))
      .map((name) => this.#read(join(this.#folder, name)))
      .sort((a, b) => majorOf(b) - majorOf(a));
    return [
      [join(this.#folder, 'README.md'), fullPage(runs, this.#cases)],
      [this.#summary, this.#summaryOf(runs)],
    ];
  }

  /** The stored results that those of `cases` will not replace. They go under one heading, so their machine must match. */
  #kept(machine, cases) {
    const file = this.#fileOf(machine);
    if (!existsSync(file)) return [];
    const { node, hardware, results } = this.#read(file);
    const kept = results.filter((result) => !cases.some(({ name }) => name === result.name));
    if (kept.length === 0 || (node === machine.node && hardware === machine.hardware)) return kept;
    throw new Error(`The stored results are from Node ${node} on ${hardware}. Run every case to replace them`);
  }

  #summaryOf(runs) {
    let text = readFileSync(this.#summary, 'utf8');
    for (const [name, markdown] of Object.entries(summarySections(runs, this.#cases))) {
      const [opening, closing] = [`<!-- ${name}:start -->`, `<!-- ${name}:end -->`];
      const [start, end] = [text.indexOf(opening), text.indexOf(closing)];
      if (start < 0 || end < start) throw new Error(`${this.#summary} needs the line ${opening}, and then ${closing}`);
      text = `${text.slice(0, start)}${opening}\n\n${markdown}\n\n${text.slice(end)}`;
    }
    return text;
  }

  #read(file) {
    const run = JSON.parse(readFileSync(file, 'utf8'));
    return { ...run, results: this.inOrder(run.results) };
  }

  #fileOf(machine) {
    return join(this.#folder, `node-${majorOf(machine)}.json`);
  }
}

/** Lists of names go on one line, as the formatter wants them. */
function jsonOf(run) {
  const rounded = (_, value) => (typeof value === 'number' && value % 1 !== 0 ? Number(value.toPrecision(6)) : value);
  const oneLine = (_, names) => `[${names.replace(/\n\s*/g, ' ')}]`;
  return `${JSON.stringify(run, rounded, 2).replace(/\[\n\s*("[^\]]*")\n\s*\]/g, oneLine)}\n`;
}
