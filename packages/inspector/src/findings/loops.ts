/** With `context-propagation` a loop shows as a chain that keeps growing. Without it, a loop can only be suspected. */
import type { Conversation, SystemStats } from '@corecast/core';
import { unpromptedExchanges } from '../exchanges.js';
import { compact, counted, whole } from '../figures.js';
import type { Symptom } from '../frame.js';
import { rises, type Trend } from '../trend.js';

// All four are guesses.
const READINGS = 4;
const MIN_HOPS = 50;
const MIN_PER_SECOND = 5;
const CUT_WITHIN_MS = 60_000;

export function messageLoops(trend: Trend): Symptom[] {
  const now = trend.at(-1)!;
  const countsHops = now.conversations.some(({ hops }) => hops !== undefined);
  return [...(countsHops ? growingChains(trend) : lastingExchanges(trend)), ...cutChains(now)];
}

function growingChains(trend: Trend): Symptom[] {
  const growing = trend.at(-1)!.conversations.filter(({ sender, actor, method, hops = 0 }) => {
    const isSame = (each: Conversation) => each.sender === sender && each.actor === actor && each.method === method;
    const lengths = trend.map(({ conversations }) => conversations.find(isSame)?.hops ?? Number.NaN);
    return hops >= MIN_HOPS && rises(lengths, READINGS);
  });
  return connected(growing).map((links) => {
    const culprits = actorsOf(links);
    const hops = Math.max(...links.map((link) => link.hops!));
    const methods = [...new Set(links.map(({ method }) => `${method}()`))].sort().slice(0, 3).join(', ');
    return {
      kind: 'loop',
      culprits,
      says: ['keeps sending to itself', 'keep answering each other'][culprits.length - 1] ?? 'send in a circle',
      detail: `One message has led to a chain of ${whole(hops)}, through ${methods}, and it still grows.`,
    };
  });
}

function lastingExchanges(trend: Trend): Symptom[] {
  if (trend.length < READINGS) return [];
  const readings = trend.slice(-READINGS).map(({ conversations }) => {
    return unpromptedExchanges(conversations).filter(({ perSecond }) => perSecond >= MIN_PER_SECOND);
  });
  return readings
    .at(-1)!
    .filter(({ actors: [a, b] }) =>
      readings.every((all) => all.some(({ actors }) => actors[0] === a && actors[1] === b)),
    )
    .map(({ actors, perSecond }) => ({
      kind: 'loop',
      culprits: actors,
      says: 'keep answering each other',
      detail: `${compact(perSecond)} messages a second go each way, and little else reaches them. It may be a loop.`,
    }));
}

function cutChains({ at, recentDeadLetters }: SystemStats): Symptom[] {
  return recentDeadLetters
    .filter((letter) => letter.reason === 'hop-limit' && at - letter.at < CUT_WITHIN_MS)
    .map((letter) => ({
      kind: 'loop',
      culprits: actorsOf([letter]),
      says: 'ran into the hop limit',
      detail: `${letter.method}() has been dropped ${counted(letter.count, 'time')}, at the end of what may be a loop.`,
    }));
}

function actorsOf(links: readonly Pick<Conversation, 'sender' | 'actor'>[]): string[] {
  return [...new Set(links.flatMap(({ sender, actor }) => [sender ?? actor, actor]))].sort();
}

/** Groups the links that share an actor, so that a circle is one finding. */
function connected(links: readonly Conversation[]): Conversation[][] {
  let groups: Conversation[][] = [];
  for (const link of links) {
    const touches = (group: Conversation[]) =>
      actorsOf(group).some((each) => each === link.sender || each === link.actor);
    groups = [...groups.filter((group) => !touches(group)), [...groups.filter(touches).flat(), link]];
  }
  return groups;
}
