import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openStore } from '@corecast/persistence/seams';
import { onTestFinished } from 'vitest';

export const ODD_IDS = [
  ...['', ' ', 'a', 'A', 'a ', '1', '1.0', '01', 'NULL', 'null', '__proto__', '%', '_', '$1', '{a,b}', 'a\nb'],
  ...["'", '"', "'; DROP TABLE corecast_events; --", '/', '\\', '.', '..', '../a'],
  ...['\0', 'a\0', 'a\0b', '😀', '\u00e9', 'e\u0301', '\ud800', '\udc00', '\ufffd', '\ufeffa', '#', '#a', '"\\u0000"'],
  ...['€'.repeat(200), 'x'.repeat(201), `${'x'.repeat(20_000)}a`, `${'x'.repeat(20_000)}b`],
  // What the id '#' is stored as.
  '#9def996cb1ea87e596b6cadccca3839a352e99d9ce07e635cdb239f38ca294f8',
];

export const A = { type: 'order', id: 'a' };
export const B = { type: 'order', id: 'b' };

export function commitOf(stream, changes = {}) {
  return { ...stream, revision: 0, sequence: 0, time: 1000, version: 1, events: [], ...changes };
}

/** Commits on top of whatever the stream has. */
export async function append(store, stream, changes) {
  const { revision, sequence } = await store.head(stream);
  const [stored] = await store.commit([commitOf(stream, { revision, sequence, ...changes })]);
  if (!stored) throw new Error('The commit was refused');
}

export function post(to, lane, due, data = '', method = 'ring') {
  return { kind: 'add', to, lane, message: { due, method, data } };
}

/** An advance of the projection `p` over the type `order`. */
export function offsetCommitOf(from, to, ...statements) {
  return { name: 'p', offsets: [{ type: 'order', from, to }], statements: statements.map((each) => sql(each)) };
}

export function sql(text, ...params) {
  return typeof text === 'string' ? { sql: text, params } : text;
}

export async function allEvents(store, types = ['order']) {
  const [events, last] = [[], await store.lastPosition()];
  for (;;) {
    const page = await store.eventsBetween(types, events.at(-1)?.position ?? 0, last);
    if (page.length === 0) return events;
    events.push(...page);
  }
}

/** A store that is closed with the test. */
export async function open(place, timeoutMs = 30_000, warnings = []) {
  const store = await openStore({ store: place, timeoutMs }, (message) => warnings.push(message));
  onTestFinished(() => store.close());
  return store;
}

export function newSqlitePlace() {
  const folder = mkdtempSync(join(tmpdir(), 'corecast-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return { kind: 'sqlite', path: join(folder, 'test.db') };
}
