import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { majorOf, page } from './page.js';

const [START, END] = ['<!-- results:start -->', '<!-- results:end -->'];

/** The stored results, a file for each major version of Node, and the page and charts that are made from them. */
export class Store {
  #folder;
  #page;
  #names;

  constructor(docs, cases) {
    this.#folder = join(docs, 'performance');
    this.#page = join(docs, 'performance.md');
    this.#names = cases.map(({ name }) => name);
  }

  /** One result for each case that still exists, the last one given, in the order of the cases. */
  inOrder(results) {
    return this.#names.flatMap((name) => results.findLast((each) => each.name === name) ?? []);
  }

  /** Throws what `write` would, before minutes are spent on measuring. */
  checkAccepts(machine, cases) {
    this.#prose();
    this.#kept(machine, cases);
  }

  /** Stores the results in place of earlier ones of the same cases. Returns the path of the page. */
  write(machine, results) {
    const [before, after] = this.#prose();
    const date = new Date().toISOString().slice(0, 10);
    const run = { ...machine, date, results: this.inOrder([...this.#kept(machine, results), ...results]) };
    mkdirSync(this.#folder, { recursive: true });
    writeFileSync(this.#fileOf(machine), jsonOf(run));

    const runs = this.#files(/^node-\d+\.json$/)
      .map((file) => this.#read(file))
      .sort((a, b) => majorOf(a) - majorOf(b));
    const { markdown, charts } = page(runs, this.inOrder(runs.flatMap((each) => each.results)));
    for (const file of this.#files(/-node-\d+\.svg$/)) rmSync(file);
    for (const [name, svg] of charts) writeFileSync(join(this.#folder, name), svg);
    writeFileSync(this.#page, `${before}${START}\n\n${markdown}\n\n${END}${after}`);
    return relative('.', this.#page);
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

  #prose() {
    const text = readFileSync(this.#page, 'utf8');
    const [start, end] = [text.indexOf(START), text.indexOf(END)];
    if (start < 0 || end < start) throw new Error(`${this.#page} needs the line ${START}, and then ${END}`);
    return [text.slice(0, start), text.slice(end + END.length)];
  }

  #read(file) {
    const run = JSON.parse(readFileSync(file, 'utf8'));
    return { ...run, results: this.inOrder(run.results) };
  }

  #fileOf(machine) {
    return join(this.#folder, `node-${majorOf(machine)}.json`);
  }

  #files(pattern) {
    return readdirSync(this.#folder)
      .filter((name) => pattern.test(name))
      .map((name) => join(this.#folder, name));
  }
}

/** Lists of names go on one line, as the formatter wants them. */
function jsonOf(run) {
  const rounded = (_, value) => (typeof value === 'number' && value % 1 !== 0 ? Number(value.toPrecision(6)) : value);
  const oneLine = (_, names) => `[${names.replace(/\n\s*/g, ' ')}]`;
  return `${JSON.stringify(run, rounded, 2).replace(/\[\n\s*("[^\]]*")\n\s*\]/g, oneLine)}\n`;
}
