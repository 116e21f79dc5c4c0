import { admit, advance, type Entry, emptyRoster, type Roster } from '../src/membership/roster.js';

export const idOf = (name: string): string => `${Buffer.from(name).toString('hex').padStart(16, '0')}.1`;

export function entry(name: string, more: Partial<Entry> = {}): Entry {
  const lists = { types: ['cart'], singletons: [] };
  return { id: idOf(name), name, ...lists, leaseMs: 1000, leaving: false, beat: 0, done: -1, ...more };
}

export function finishStep(roster: Roster): void {
  for (const member of roster.members) member.done = roster.step;
  advance(roster);
}

export function settle(roster: Roster): Roster {
  do finishStep(roster);
  while (roster.phase !== 'stable');
  return roster;
}

export function stableRoster(members: readonly (string | Entry)[]): Roster {
  const roster = emptyRoster();
  for (const member of members) admit(roster, typeof member === 'string' ? entry(member) : member);
  return settle(roster);
}
