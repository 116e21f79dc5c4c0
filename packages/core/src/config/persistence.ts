import { resolve } from 'node:path';
import type { Backoff } from '../base/backoff.js';
import type { Entry } from './entry.js';
import { bytes, durationMs, off, oneOf, readBackoff, text, wholeNumber } from './values.js';

export interface SqliteSettings {
  readonly kind: 'sqlite';
  readonly path: string;
  readonly driver: 'auto' | 'better-sqlite3' | 'node';
  /** Infinity when unlimited. */
  readonly vacuumUpToBytes: number;
}

export interface PersistenceSettings {
  readonly store: SqliteSettings | { readonly kind: 'postgres'; readonly url: string };
  readonly timeoutMs: number;
  readonly pollMs: number;
  readonly retryBackoff: Backoff;
  /** Infinity when off. */
  readonly snapshotEvery: number;
  /** Infinity when off. */
  readonly parkAfter: number;
}

export function readPersistence(block: Entry, cwd: string): PersistenceSettings {
  return {
    store: readStore(block, cwd),
    timeoutMs: durationMs(block.child('timeout')),
    pollMs: durationMs(block.child('poll-interval')),
    retryBackoff: readBackoff(block.child('retry-backoff')),
    parkAfter: wholeNumber(block.child('park-after'), { min: 1, or: off(Infinity) }),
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
    const driver = oneOf(block.child('sqlite').child('driver'), { names: ['auto', 'better-sqlite3', 'node'] });
    const vacuumUpToBytes = bytes(block.child('sqlite').child('vacuum-up-to'), { or: { unlimited: Infinity } });
    return { kind, path: path === ':memory:' ? path : resolve(cwd, path), driver, vacuumUpToBytes };
  }
  const entry = block.child('postgres').child('url');
  const url = text(entry, 'a URL in quotes');
  // The URL may hold a password, so no error shows it.
  const example = 'such as "postgres://user:password@localhost/database"';
  if (url === '') throw journal.error(`postgres needs persistence.postgres.url, ${example}`);
  if (!/^postgres(ql)?:\/\//.test(url)) throw entry.error(`expected a URL ${example}`);
  return { kind, url };
}
