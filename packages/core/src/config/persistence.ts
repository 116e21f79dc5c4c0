import { resolve } from 'node:path';
import type { ConfigTree } from './config-tree.js';
import { ROOT_NAMES } from './config-tree.js';
import type { Entry } from './entry.js';
import { isMisspelling } from './spelling.js';
import { type Backoff, durationMs, off, oneOf, readBackoff, text, wholeNumber } from './values.js';

export interface PersistenceSettings {
  readonly store:
    | { readonly kind: 'sqlite'; readonly path: string }
    | { readonly kind: 'postgres'; readonly url: string };
  readonly timeoutMs: number;
  readonly pollMs: number;
  readonly retryBackoff: Backoff;
  /** Infinity when off. */
  readonly snapshotEvery: number;
}

/** Akka has a section of this name too, for its plugins. Any of these keys gives it away. */
const JVM_KEYS = `
  at-least-once-delivery cassandra dispatchers fsm internal-stash-overflow-strategy max-concurrent-recoveries query
  r2dbc snapshot-store state typed`.split(/\s+/);

export function isJvmPersistence(section: Entry, tree: ConfigTree): boolean {
  if (section.keys[0] === 'corecast' || !section.isBlock) return false;
  // Whoever names a store means it, and must not be given the default one in silence.
  if (section.child('journal').exists) return section.child('journal').isBlock;
  const [names, own] = [section.childNames(), tree.defaults.child('persistence').childNames()];
  const isOwn = (name: string): boolean => own.some((key) => name === key || isMisspelling(name, key));
  return names.some((name) => JVM_KEYS.includes(name)) || !names.some(isOwn);
}

export function readPersistence(tree: ConfigTree, cwd: string): PersistenceSettings {
  const block = ROOT_NAMES.map((name) => tree.top.child(name).child('persistence'))
    .filter((section) => !isJvmPersistence(section, tree))
    .reduceRight((weaker, section) => section.orElse(weaker), tree.defaults.child('persistence'));
  return {
    store: readStore(block, cwd),
    timeoutMs: durationMs(block.child('timeout')),
    pollMs: durationMs(block.child('poll-interval')),
    retryBackoff: readBackoff(block.child('retry-backoff')),
    snapshotEvery: wholeNumber(block.child('snapshot-every'), { min: 1, or: off(Infinity) }),
  };
}

function readStore(block: Entry, cwd: string): PersistenceSettings['store'] {
  const journal = block.child('journal');
  const kind = oneOf(journal, { names: ['sqlite', 'postgres'], synonyms: { postgresql: 'postgres' } });
  if (kind === 'sqlite') {
    const url = block.child('postgres').child('url');
    if (!journal.written.exists && url.peek()) {
      throw url.error(
        'this has no effect while the journal is sqlite; add persistence.journal = postgres, or = sqlite to keep that',
      );
    }
    const entry = block.child('sqlite').child('path');
    const path = text(entry, "a file's path");
    if (path === '') throw entry.expected("a file's path");
    return { kind, path: path === ':memory:' ? path : resolve(cwd, path) };
  }
  const entry = block.child('postgres').child('url');
  const url = text(entry, 'a URL in quotes');
  // It may hold a password, so no error shows it.
  const example = 'such as "postgres://user:password@localhost/database"';
  if (url === '') throw journal.error(`postgres needs persistence.postgres.url, ${example}`);
  if (!/^postgres(ql)?:\/\//.test(url)) throw entry.error(`expected a URL ${example}`);
  return { kind, url };
}
