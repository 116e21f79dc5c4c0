import { formatPath } from '@corecast/hocon';
import { akkaBlocks } from './akka-blocks.js';
import { blockAt, type ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';

/**
 * Numbers a config's blocks from 1, in the order of a walk, so that all threads agree on a number without talking.
 * The walk goes only as far as it has to, which is seldom through all of an application's own sections.
 */
export class BlockNumbers {
  readonly #walk: Iterator<Entry, void>;
  readonly #blocks: Entry[] = [];
  readonly #numbers = new Map<string, number>();

  constructor(tree: ConfigTree) {
    this.#walk = blocksOf(tree);
  }

  numberOf(block: Entry): number {
    const path = formatPath(block.path);
    while (!this.#numbers.has(path)) this.#step();
    return this.#numbers.get(path)!;
  }

  blockAt(number: number): Entry {
    while (this.#blocks[number - 1] === undefined) this.#step();
    return blockAt(this.#blocks[number - 1]!, [])!;
  }

  #step(): void {
    const next = this.#walk.next();
    if (next.done) throw new RangeError('The config has no such block');
    const path = formatPath(next.value.path);
    if (this.#numbers.has(path)) return;
    this.#blocks.push(next.value);
    this.#numbers.set(path, this.#blocks.length);
  }
}

function* blocksOf(tree: ConfigTree): Generator<Entry, void> {
  for (const section of [tree.root, ...tree.outsideRoot()]) {
    if (section.isBlock) yield section;
    for (const entry of section.descendants()) if (entry.isBlock) yield entry;
  }
  yield* akkaBlocks();
}
