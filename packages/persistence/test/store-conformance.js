/** What every store does. */
import { expect, test } from 'vitest';
import { A, allEvents, append, B, commitOf, ODD_IDS, offsetCommitOf, post } from './store-fixture.js';
import { Model, stepsFor } from './store-model.js';

const texts = (count) => Array.from({ length: count }, (_, n) => `e${n + 1}`);
const sequences = (events) => events.map(({ sequence }) => sequence);

/** @param newStore gives an empty store, for the length of a test */
export function testStore(newStore) {
  test('an empty store has nothing', async () => {
    const store = await newStore();
    expect(await store.commit([])).toEqual([]);
    expect(await store.head(A)).toEqual({ revision: 0, sequence: 0, snapshot: undefined });
    expect(await store.events(A, 0)).toEqual([]);
    expect(await store.lastPosition()).toBe(0);
    expect(await store.dueMessages([], 10)).toEqual([]);
    expect(await store.message(1)).toBeUndefined();
  });

  test.each([1, 2, 3, 4])('random calls give what a model gives, with seed %i', async (seed) => {
    const model = new Model(await newStore());
    for (const step of stepsFor(seed)) {
      await model[step.call](step);
      await model.compare();
    }
  });

  test('a commit at another revision stores no part of itself, and spares the rest of its group', async () => {
    const store = await newStore();
    await append(store, A, { events: ['first'] });
    const loser = { events: ['lost'], snapshot: 'lost', deleteThrough: 1, messages: [post(B, 'x', 1)] };
    for (const revision of [0, 2]) {
      const others = [1, 2].map((n) => commitOf({ type: 'user', id: `${revision}-${n}` }, { events: ['kept'] }));
      const group = [others[0], commitOf(A, { ...loser, revision, sequence: 1 }), others[1]];
      expect(await store.commit(group)).toEqual([true, false, true]);
    }
    expect(await store.commit([commitOf(B, { ...loser, revision: 1 })])).toEqual([false]);
    expect(await store.head(A)).toEqual({ revision: 1, sequence: 1, snapshot: undefined });
    expect((await allEvents(store)).map(({ data }) => data)).toEqual(['first']);
    expect(await allEvents(store, ['user'])).toHaveLength(4);
    expect(await store.dueMessages(['order'], 10)).toEqual([]);
  });

  test('of two writers in one group, the first wins, with events or without', async () => {
    const store = await newStore();
    const group = ['one', 'two'].flatMap((text) => [commitOf(A, { events: [text] }), commitOf(B, { snapshot: text })]);
    expect(await store.commit(group)).toEqual([true, true, false, false]);
    expect(await store.events(A, 0)).toEqual([{ sequence: 1, version: 1, data: 'one' }]);
    expect((await store.head(B)).snapshot).toEqual({ sequence: 0, version: 1, data: 'one' });
  });

  test('a page ends after 500 events', async () => {
    const store = await newStore();
    await append(store, A, { events: texts(1001) });
    const pages = await Promise.all([0, 500, 1000, 1001].map((after) => store.events(A, after)));
    expect(pages.map(({ length }) => length)).toEqual([500, 500, 1, 0]);
    expect(pages.flat().map(({ data }) => data)).toEqual(texts(1001));
    expect(await store.eventsBetween(['order'], 0, await store.lastPosition())).toHaveLength(500);
    expect((await allEvents(store)).map(({ data }) => data)).toEqual(texts(1001));
  });

  test('a page ends once it is large, and holds at least one event', async () => {
    const store = await newStore();
    await append(store, A, { events: [512, 512, 1500, 1].map((kib) => 'x'.repeat(kib * 1024)) });
    const pages = await Promise.all([0, 1, 2, 3].map((after) => store.events(A, after)));
    expect(pages.map(sequences)).toEqual([[1, 2], [2, 3], [3], [4]]);
    expect(sequences(await store.eventsBetween(['order'], 0, await store.lastPosition()))).toEqual([1, 2]);
  });

  test('events between two positions are those of the types, after the one and through the other', async () => {
    const store = await newStore();
    for (const data of texts(4)) {
      await store.commit(['order', 'user'].map((type) => commitOf({ type, id: data }, { events: [data] })));
    }
    const orders = await allEvents(store);
    expect(orders.map(({ type, id }) => `${type} ${id}`)).toEqual(texts(4).map((id) => `order ${id}`));
    expect(await store.eventsBetween(['order'], orders[0].position, orders[2].position)).toEqual(orders.slice(1, 3));
  });

  test('retention waits for the slowest projection of that type, and for no other', async () => {
    const store = await newStore();
    await store.offsets('p', ['order']);
    await store.offsets('slow', ['order']);
    await store.offsets('other', ['user']);
    await append(store, B, { events: ['untouched'] });
    await append(store, A, { events: texts(5), snapshot: 's', deleteThrough: 4 });
    const [, , second, , , last] = (await allEvents(store)).map(({ position }) => position);
    const left = async () => {
      await append(store, A, { deleteThrough: 4 });
      return sequences(await store.events(A, 0));
    };
    const moveSlow = (from, to) => store.commitOffsets({ ...offsetCommitOf(from, to), name: 'slow' });
    await store.commitOffsets(offsetCommitOf(0, last));
    expect(await left()).toEqual([1, 2, 3, 4, 5]);
    await moveSlow(0, second);
    expect(await left()).toEqual([3, 4, 5]);
    await moveSlow(second, last);
    expect(await left()).toEqual([5]);
    expect(await store.events(B, 0)).toHaveLength(1);
  });

  test('the position of a deleted event is never given to another', async () => {
    const store = await newStore();
    await append(store, A, { events: ['old'] });
    const old = await store.lastPosition();
    await append(store, A, { deleteThrough: 1 });
    await append(store, B, { events: ['new'] });
    expect(await store.eventsBetween(['order'], old, await store.lastPosition())).toMatchObject([{ data: 'new' }]);
  });

  test('only the first of a lane is due, and the next falls due as it is removed', async () => {
    const store = await newStore();
    const due = async () => (await store.dueMessages(['order'], 10)).map(({ due, attempts }) => [due, attempts]);
    await append(store, A, { messages: [post(B, 'x', 30, 'first'), post(B, 'x', 10, 'second'), post(B, 'y', 40)] });
    const [{ number }] = await store.dueMessages(['order'], 1);
    await store.postpone(number, 2 ** 45);
    expect(await due()).toEqual([
      [40, 0],
      [2 ** 45, 1],
    ]);
    await append(store, B, { time: 20, messages: [{ kind: 'remove', lane: 'x', number }] });
    await store.postpone(number, 1);
    expect(await store.message(number)).toBeUndefined();
    const soonest = await store.dueMessages(['order'], 1);
    expect(soonest).toMatchObject([{ ...B, due: 20, attempts: 0 }]);
    expect(await store.message(soonest[0].number)).toEqual({ lane: 'x', data: 'second' });
    expect(await store.dueMessages(['user'], 10)).toEqual([]);
  });

  test('due messages can be read on from a position, and those of other types are found', async () => {
    const store = await newStore();
    const other = (type, due) => post({ type, id: 'a' }, 'x', due);
    await append(store, A, {
      messages: [post(A, 'x', 2), post(A, 'y', 1), post(A, 'z', 2), other('u', 5), other('v', 6)],
    });
    const all = await store.dueMessages(['order'], 10);
    for (const [index, after] of all.entries()) {
      expect(await store.dueMessages(['order'], 10, after)).toEqual(all.slice(index + 1));
    }
    expect(await store.otherTypesDue(['order'], 5)).toEqual(['u']);
  });

  test('revisions are given in the order asked', async () => {
    const store = await newStore();
    const odd = { type: 'order', id: '\0' };
    for (const stream of [A, odd, odd]) await append(store, stream, {});
    expect(await store.revisions([odd, B, A, odd])).toEqual([2, 0, 1, 2]);
  });

  test('a message that replaces another has a new number', async () => {
    const store = await newStore();
    await append(store, A, { messages: [post(A, 'x', 1, 'old')] });
    const [old] = await store.dueMessages(['order'], 10);
    await append(store, A, { messages: [{ kind: 'clear', lane: 'x' }, post(A, 'x', 2, 'new')] });
    expect(await store.message(old.number)).toBeUndefined();
    expect(await store.dueMessages(['order'], 10)).toMatchObject([{ due: 2 }]);
  });

  test('a token is kept under its key until it is replaced or deleted', async () => {
    const store = await newStore();
    for (const key of ODD_IDS) await store.setToken(key, JSON.stringify(key));
    await store.setToken('a', 'new');
    await store.setToken('A', undefined);
    const expected = (key) => (key === 'a' ? 'new' : key === 'A' ? undefined : JSON.stringify(key));
    expect(await Promise.all(ODD_IDS.map((key) => store.token(key)))).toEqual(ODD_IDS.map(expected));
  });

  test('offsets move all together or not at all', async () => {
    const store = await newStore();
    expect(await store.commitOffsets(offsetCommitOf(0, 1))).toBe(false);
    await store.offsets('p', ['order', 'user']);
    const both = (from) => ({
      ...offsetCommitOf(),
      offsets: [
        { type: 'order', from: 0, to: 7 },
        { type: 'user', from, to: 8 },
      ],
    });
    expect(await store.commitOffsets(both(1))).toBe(false);
    expect(await store.commitOffsets(both(0))).toBe(true);
    expect(await store.commitOffsets(both(0))).toBe(false);
    expect(await store.offsets('p', ['user', 'new', 'order'])).toEqual([8, 0, 7]);
    expect(await store.offsets('q', ['order'])).toEqual([0]);
  });

  test.each(['order', `'"\\{😀}${'€'.repeat(190)}`])('any string is an id of its own, in type %#', async (type) => {
    const store = await newStore();
    const streams = ODD_IDS.map((id) => ({ type, id }));
    const lane = '€'.repeat(200);
    const data = (n) => JSON.stringify([n, ODD_IDS[n]]);
    for (const revision of [0, 1]) {
      const commits = streams.map((stream, n) => {
        const messages = [{ kind: 'clear', lane }, post(stream, lane, n)];
        const changes = { events: [data(n)], snapshot: data(n), deleteThrough: revision, messages };
        return commitOf(stream, { revision, sequence: revision, ...changes });
      });
      expect(await store.commit(commits)).toEqual(streams.map(() => true));
    }
    for (const [n, stream] of streams.entries()) {
      const stored = { sequence: 2, version: 1, data: data(n) };
      expect(await store.head(stream)).toEqual({ revision: 2, sequence: 2, snapshot: stored });
      expect(await store.events(stream, 0)).toEqual([stored]);
    }
    expect(await allEvents(store, [type])).toMatchObject(streams);
    expect(await store.dueMessages([type], 100)).toMatchObject(streams);
  });
}
