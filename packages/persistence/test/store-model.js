/** Random calls on a store, beside a plain model of what it should answer. */
import fc from 'fast-check';
import { expect } from 'vitest';
import { allEvents, commitOf } from './store-fixture.js';

const TYPES = ['order', 'user'];
const STREAMS = TYPES.flatMap((type) => ['a', 'b\0'].map((id) => ({ type, id })));
const LANES = ['x', 'y'];

const small = fc.nat(5);
const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const rarely = fc.nat(5).map((n) => n === 0);
const index = fc.nat(STREAMS.length - 1);
const change = fc.record({
  kind: fc.constantFrom('add', 'add', 'add', 'remove', 'remove', 'clear'),
  to: index,
  lane: fc.constantFrom(...LANES),
  pick: small,
});
const write = fc.record({
  stream: index,
  stale: rarely,
  events: fc.nat(3),
  snapshot: fc.boolean(),
  keep: sometimes(fc.integer({ min: 1, max: 3 })),
  changes: fc.array(change, { maxLength: 3 }),
});
const commit = fc.record({
  call: fc.constant('commit'),
  writes: fc.uniqueArray(write, { minLength: 1, maxLength: 3, selector: ({ stream }) => stream }),
});
const other = fc.record({
  call: fc.constantFrom('commitOffsets', 'commitOffsets', 'postpone'),
  name: fc.constantFrom('p', 'q'),
  types: fc.subarray(TYPES, { minLength: 1 }),
  stale: rarely,
  pick: small,
});

export function stepsFor(seed) {
  return fc.sample(fc.oneof(commit, other), { seed, numRuns: 60, unbiased: true });
}

/** Only a transaction that fails leaves a gap in positions or numbers, so the model can simply count. */
export class Model {
  #store;
  #streams = STREAMS.map((stream) => ({
    stream,
    head: { revision: 0, sequence: 0, snapshot: undefined },
    events: [],
    lanes: Object.fromEntries(LANES.map((lane) => [lane, []])),
  }));
  #offsets = Object.fromEntries(TYPES.map((type) => [type, {}]));
  #position = 0;
  #number = 0;
  #time = 0;

  constructor(store) {
    this.#store = store;
  }

  async commit({ writes }) {
    const commits = writes.map((each) => this.#write(each));
    expect(await this.#store.commit(commits)).toEqual(writes.map(({ stale }) => !stale));
  }

  async commitOffsets({ name, types, stale, pick }) {
    for (const type of types) this.#offsets[type][name] ??= 0;
    expect(await this.#store.offsets(name, types)).toEqual(types.map((type) => this.#offsets[type][name]));
    const offsets = types.map((type) => {
      const from = this.#offsets[type][name];
      return { type, from, to: Math.max(from, this.#position - pick) };
    });
    if (stale) offsets.at(-1).from++;
    else for (const { type, to } of offsets) this.#offsets[type][name] = to;
    expect(await this.#store.commitOffsets({ name, offsets, statements: [] })).toBe(!stale);
  }

  async postpone({ pick }) {
    const message = this.#firsts()[pick];
    if (message === undefined) return;
    Object.assign(message, { due: this.#time + pick, attempts: message.attempts + 1 });
    await this.#store.postpone(message.number, message.due);
  }

  async compare() {
    const store = this.#store;
    for (const { stream, head, events } of this.#streams) {
      expect(await store.head(stream)).toEqual(head);
      expect(await store.events(stream, 0)).toEqual(
        events.map(({ sequence, version, data }) => ({ sequence, version, data })),
      );
    }
    const events = this.#streams.flatMap(({ events }) => events).sort((a, b) => a.position - b.position);
    expect(await store.lastPosition()).toBe(this.#position);
    expect(await allEvents(store, TYPES)).toEqual(events);
    const firsts = this.#firsts();
    expect(await store.dueMessages(TYPES, 100)).toEqual(firsts.map(({ lane, data, ...due }) => due));
    for (const { number, lane, data } of firsts) expect(await store.message(number)).toEqual({ lane, data });
  }

  #firsts() {
    return this.#streams
      .flatMap(({ lanes }) => Object.values(lanes).flatMap((lane) => lane.slice(0, 1)))
      .sort((a, b) => a.due - b.due || a.number - b.number);
  }

  #write({ stream, stale, events, snapshot, keep, changes }) {
    const own = this.#streams[stream];
    const { revision, sequence } = own.head;
    const time = ++this.#time;
    const last = sequence + events;
    const commit = commitOf(own.stream, {
      revision: stale ? Math.abs(revision - 1) : revision,
      sequence,
      time,
      version: 1 + (time % 3),
      events: Array.from({ length: events }, (_, n) => `event ${n} at ${time}`),
      snapshot: snapshot ? `state at ${time}` : undefined,
      deleteThrough: keep === undefined ? undefined : last - keep,
      messages: changes.map(({ kind, to, lane, pick }, n) => {
        if (kind === 'clear') return { kind, lane };
        // Sometimes one behind the first, and sometimes one that is not there.
        if (kind === 'remove') return { kind, lane, number: own.lanes[lane][pick < 4 ? 0 : 1]?.number ?? 0 };
        return { kind, to: STREAMS[to], lane, message: { due: time + pick, method: `m${n}`, data: `sent at ${time}` } };
      }),
    });
    if (!stale) this.#apply(own, commit);
    return commit;
  }

  #apply(own, { time, version, events, snapshot, deleteThrough = 0, messages }) {
    const { head, stream } = own;
    head.revision++;
    for (const data of events) {
      own.events.push({ ...stream, position: ++this.#position, sequence: ++head.sequence, time, version, data });
    }
    if (snapshot !== undefined) head.snapshot = { sequence: head.sequence, version, data: snapshot };
    const isUnread = ({ position }) => Object.values(this.#offsets[stream.type]).some((offset) => offset < position);
    own.events = own.events.filter((event) => event.sequence > deleteThrough || isUnread(event));
    for (const { kind, to, lane, number, message } of messages) {
      if (kind === 'add') {
        const queue = this.#streams[STREAMS.indexOf(to)].lanes[lane];
        queue.push({ ...to, ...message, lane, number: ++this.#number, attempts: 0 });
        continue;
      }
      const [first] = own.lanes[lane];
      own.lanes[lane] = own.lanes[lane].filter((each) => kind === 'remove' && each.number !== number);
      const [next] = own.lanes[lane];
      if (next !== undefined && next !== first) next.due = time;
    }
  }
}
