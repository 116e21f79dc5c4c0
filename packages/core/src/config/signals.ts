import { constants } from 'node:os';
import type { Entry } from './entry.js';
import { quote } from './printable.js';
import { nearest } from './spelling.js';

/** No listener can be installed for the first two, and after the others it is not safe to run JavaScript. */
const UNCATCHABLE = ['SIGKILL', 'SIGSTOP', 'SIGBUS', 'SIGFPE', 'SIGILL', 'SIGSEGV'];

export function readSignals(entry: Entry): NodeJS.Signals[] {
  const expectation = 'a list of signal names, such as [SIGTERM, SIGINT]';
  if (entry.type !== 'list') throw entry.expected(expectation);
  const known = Object.keys(constants.signals).filter((name) => !UNCATCHABLE.includes(name)) as NodeJS.Signals[];
  const signals = entry
    .read((config, keys) => config.getList(keys))
    .map((name) => {
      if (typeof name !== 'string') throw entry.error(`expected ${expectation}; an item is not a name`);
      if (UNCATCHABLE.includes(name)) throw entry.error(`${name} cannot be caught`);
      const signal = known.find((candidate) => candidate === name);
      if (signal) return signal;
      const guess = nearest(name, known);
      throw entry.error(
        `unknown signal ${quote(name)}; ${guess ? `did you mean ${guess}?` : `expected ${expectation}`}`,
      );
    });
  return [...new Set(signals)];
}
