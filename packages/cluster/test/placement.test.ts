import { createHash } from 'node:crypto';
import { hashOf } from '@corecast/core/remote';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Placement, SINGLETON_ID, shardOf } from '../src/membership/placement.js';
import { admit, MAX_MEMBERS, type Roster, strike } from '../src/membership/roster.js';
import { entry, idOf, settle, stableRoster } from './roster-fixture.js';

const SHARDS = 1024;
const SINGLETON = shardOf(SINGLETON_ID);

/** By shard, with the singleton's last. */
function owners(roster: Roster, type = 'cart'): (string | undefined)[] {
  const placement = new Placement(roster, roster.from);
  const nameOf = (id: string | undefined) => roster.members.find((member) => member.id === id)?.name;
  return Array.from({ length: SHARDS + 1 }, (_, shard) => nameOf(placement.ownerOf(type, shard)));
}

function leave(roster: Roster, ...names: string[]): Roster {
  for (const member of roster.members) member.leaving ||= names.includes(member.name);
  return settle(roster);
}

test('ids and shards are placed as in the first release, whose members may be in the same cluster', () => {
  expect(['', 'a', 'user-1', 'user-2', 'ann@example.com', '\u{1F600}', SINGLETON_ID].map(shardOf)).toEqual([
    811, 806, 943, 37, 74, 795, 1024,
  ]);
  const all = owners(stableRoster(['a', 'b', 'c'])).join('');
  expect([all.slice(0, 32), createHash('sha256').update(all).digest('hex').slice(0, 16)]).toEqual([
    'aaaacbcbcabbaababacccaccacabccaa',
    '843a4397cd6492c6',
  ]);
});

test.each([2, 3, 5, 16, MAX_MEMBERS])('%i members get shares as even as chance allows', (count) => {
  const roster = stableRoster(Array.from({ length: count }, (_, index) => `web-${index}`));
  const placement = new Placement(roster, roster.from);
  const shares = roster.members.map((member) => placement.shardsOf(member)[0]!.count);
  const mean = SHARDS / count;
  expect(shares.reduce((sum, share) => sum + share)).toBe(SHARDS);
  for (const share of shares) expect(Math.abs(share - mean)).toBeLessThan(3.5 * Math.sqrt(mean));
});

test("a member's entities spread over all its threads", () => {
  const places = owners(stableRoster(['a', 'b', 'c', 'd']));
  const counts = new Map<string, number>();
  for (let number = 0; number < 16_000; number++) {
    const id = `user-${number}`;
    const place = `${places[shardOf(id)]} ${hashOf(id, 0) % 4}`;
    counts.set(place, (counts.get(place) ?? 0) + 1);
  }
  expect(counts.size).toBe(16);
  for (const count of counts.values()) expect(Math.abs(count - 1000)).toBeLessThan(250);
});

test('striking a seat moves only its shards, whoever hosts the type or is leaving', () => {
  const member = fc.record({ hosts: fc.boolean(), keeps: fc.boolean(), leavesIn: fc.nat(3) });
  const holds = fc.property(fc.array(member, { minLength: 1, maxLength: 7 }), fc.nat(), (members, pick) => {
    const roster = stableRoster(
      members.map(({ hosts, keeps }, index) =>
        entry(`m${index}`, { types: hosts ? ['cart'] : [], singletons: hosts && keeps ? ['cart'] : [] }),
      ),
    );
    for (const move of [0, 1, 2]) {
      leave(roster, ...members.flatMap(({ leavesIn }, index) => (leavesIn === move ? [`m${index}`] : [])));
    }
    const [before, struck] = [owners(roster), `m${pick % members.length}`];
    strike(roster, idOf(struck), 'lost');
    const after = owners(roster);
    expect(before.filter((owner, shard) => owner !== struck && owner !== after[shard])).toEqual([]);
    expect(after.includes(undefined)).toBe(!roster.members.some(({ types }) => types.length > 0));
  });
  fc.assert(holds, { seed: 1, numRuns: 200 });
});

test('a newcomer takes shards only for itself, and not the singleton', () => {
  const roster = stableRoster(['b', 'c']);
  const before = owners(roster);
  admit(roster, entry('a'));
  const after = owners(settle(roster));
  expect(new Set(after.filter((owner, shard) => owner !== before[shard]))).toEqual(new Set(['a']));
  expect(after[SINGLETON]).toBe('b');
});

test('a member that comes back under a new id gets the shards that it had', () => {
  const [before, after] = [
    ['a', 'b', 'c'],
    ['b', 'c', entry('a', { id: idOf('again') })],
  ].map(stableRoster);
  expect(owners(after!).slice(0, SHARDS)).toEqual(owners(before!).slice(0, SHARDS));
});

test('when all are leaving, the last to begin keep what they have', () => {
  const roster = stableRoster(['a', 'b', 'c']);
  const before = owners(leave(roster, 'a'));
  expect(new Set(before)).toEqual(new Set(['b', 'c']));
  expect(owners(leave(roster, 'b', 'c'))).toEqual(before);
});

test('a type lives only on members that list it, and a singleton on one that lists it so', () => {
  const roster = stableRoster([entry('a', { types: [] }), 'b', entry('c', { singletons: ['cart'] })]);
  expect(new Set(owners(roster))).toEqual(new Set(['b', 'c']));
  expect(owners(roster)[SINGLETON]).toBe('c');
  expect(new Set(owners(roster, 'unknown'))).toEqual(new Set([undefined]));
});
