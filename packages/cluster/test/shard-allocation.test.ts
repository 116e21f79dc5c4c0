import { createHash } from 'node:crypto';
import { hashOf } from '@corecast/core/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addMember, MAX_MEMBERS, type MembershipTable, removeMember } from '../src/membership/membership-table.js';
import { ShardAllocation, SINGLETON_ID, shardOf } from '../src/sharding/shard-allocation.js';
import { entry, idOf, settle, stableTable } from './fixtures/membership-tables.js';

const SHARDS = 1024;
const SINGLETON = shardOf(SINGLETON_ID);

/** By shard, with the singleton's last. */
function owners(table: MembershipTable, type = 'cart'): (string | undefined)[] {
  const allocation = new ShardAllocation(table, table.from);
  const nameOf = (id: string | undefined) => table.members.find((member) => member.id === id)?.name;
  return Array.from({ length: SHARDS + 1 }, (_, shard) => nameOf(allocation.ownerOf(type, shard)));
}

function leave(table: MembershipTable, ...names: string[]): MembershipTable {
  for (const member of table.members) member.leaving ||= names.includes(member.name);
  return settle(table);
}

test('ids and shards are placed as in every release of this wire version', () => {
  expect(['', 'a', 'user-1', 'user-2', 'ann@example.com', '\u{1F600}', SINGLETON_ID].map(shardOf)).toEqual([
    811, 806, 943, 37, 74, 795, 1024,
  ]);
  const all = owners(stableTable(['a', 'b', 'c'])).join('');
  expect([all.slice(0, 32), createHash('sha256').update(all).digest('hex').slice(0, 16)]).toEqual([
    'aaaacbcbcabbaababacccaccacabccaa',
    '843a4397cd6492c6',
  ]);
});

test.each([2, 3, 5, 16, MAX_MEMBERS])('%i members get shares as even as chance allows', (count) => {
  const table = stableTable(Array.from({ length: count }, (_, index) => `web-${index}`));
  const allocation = new ShardAllocation(table, table.from);
  const shares = table.members.map((member) => allocation.shardsOf(member)[0]!.count);
  const mean = SHARDS / count;
  expect(shares.reduce((sum, share) => sum + share)).toBe(SHARDS);
  for (const share of shares) expect(Math.abs(share - mean)).toBeLessThan(3.5 * Math.sqrt(mean));
});

test("a member's entities spread over all its threads", () => {
  const places = owners(stableTable(['a', 'b', 'c', 'd']));
  const counts = new Map<string, number>();
  for (let number = 0; number < 16_000; number++) {
    const id = `user-${number}`;
    const place = `${places[shardOf(id)]} ${hashOf(id, 0) % 4}`;
    counts.set(place, (counts.get(place) ?? 0) + 1);
  }
  expect(counts.size).toBe(16);
  for (const count of counts.values()) expect(Math.abs(count - 1000)).toBeLessThan(250);
});

test('removing a host moves only its shards, whoever hosts the type or is leaving', () => {
  const member = fc.record({ hosts: fc.boolean(), keeps: fc.boolean(), leavesIn: fc.nat(3) });
  const holds = fc.property(fc.array(member, { minLength: 1, maxLength: 7 }), fc.nat(), (members, pick) => {
    const table = stableTable(
      members.map(({ hosts, keeps }, index) =>
        entry(`m${index}`, { types: hosts ? ['cart'] : [], singletons: hosts && keeps ? ['cart'] : [] }),
      ),
    );
    for (const move of [0, 1, 2]) {
      leave(table, ...members.flatMap(({ leavesIn }, index) => (leavesIn === move ? [`m${index}`] : [])));
    }
    const [before, removed] = [owners(table), `m${pick % members.length}`];
    removeMember(table, idOf(removed), 'lost');
    const after = owners(table);
    expect(before.filter((owner, shard) => owner !== removed && owner !== after[shard])).toEqual([]);
    expect(after.includes(undefined)).toBe(!table.members.some(({ types }) => types.length > 0));
  });
  fc.assert(holds, { seed: 1, numRuns: 200 });
});

test('a newcomer takes shards only for itself, and not the singleton', () => {
  const table = stableTable(['b', 'c']);
  const before = owners(table);
  addMember(table, entry('a'));
  const after = owners(settle(table));
  expect(new Set(after.filter((owner, shard) => owner !== before[shard]))).toEqual(new Set(['a']));
  expect(after[SINGLETON]).toBe('b');
});

test('a member that comes back under a new id gets the shards that it had', () => {
  const [before, after] = [
    ['a', 'b', 'c'],
    ['b', 'c', entry('a', { id: idOf('again') })],
  ].map(stableTable);
  expect(owners(after!).slice(0, SHARDS)).toEqual(owners(before!).slice(0, SHARDS));
});

test('when all are leaving, the last to begin keep what they have', () => {
  const table = stableTable(['a', 'b', 'c']);
  const before = owners(leave(table, 'a'));
  expect(new Set(before)).toEqual(new Set(['b', 'c']));
  expect(owners(leave(table, 'b', 'c'))).toEqual(before);
});

test('a type lives only on members that list it, and a singleton on one that lists it so', () => {
  const table = stableTable([entry('a', { types: [] }), 'b', entry('c', { singletons: ['cart'] })]);
  expect(new Set(owners(table))).toEqual(new Set(['b', 'c']));
  expect(owners(table)[SINGLETON]).toBe('c');
  expect(new Set(owners(table, 'unknown'))).toEqual(new Set([undefined]));
});
