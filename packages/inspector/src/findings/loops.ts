/** With `context-propagation` a loop shows as a chain that keeps growing. Without it, a loop can only be suspected. */
import type { Conversation, SystemStats } from '@corecast/core';
import { selfSustainingExchanges } from '../stats/exchanges.js';
import { endsRising, type Readings } from '../stats/readings.js';
import { formatCompact, formatCount, formatInteger } from '../view/format.js';
import type { Problem } from '../view/update.js';

// These thresholds are estimates.
const READINGS = 4;
const MIN_HOPS = 50;
const MIN_PER_SECOND = 5;
const HOP_LIMIT_RECENT_MS = 60_000;

export function messageLoops(readings: Readings): Problem[] {
  const now = readings.at(-1)!;
  const countsHops = now.conversations.some(({ hops }) => hops !== undefined);
  return [...(countsHops ? growingChains(readings) : persistentExchanges(readings)), ...hopLimitProblems(now)];
}

function growingChains(readings: Readings): Problem[] {
  const growing = readings.at(-1)!.conversations.filter(({ sender, actor, method, hops = 0 }) => {
    const isSame = (each: Conversation) => each.sender === sender && each.actor === actor && each.method === method;
    const lengths = readings.map(({ conversations }) => conversations.find(isSame)?.hops ?? Number.NaN);
    return hops >= MIN_HOPS && endsRising(lengths, READINGS);
  });
  return connectedGroups(growing).map((links) => {
    const actorPaths = actorsOf(links);
    const hops = Math.max(...links.map((link) => link.hops!));
    const methods = [...new Set(links.map(({ method }) => `${method}()`))].sort().slice(0, 3).join(', ');
    return {
      kind: 'loop',
      actorPaths,
      summary: ['keeps sending to itself', 'keep answering each other'][actorPaths.length - 1] ?? 'send in a circle',
      detail: `One message has led to a chain of ${formatInteger(hops)}, through ${methods}, and it still grows.`,
    };
  });
}

function persistentExchanges(readings: Readings): Problem[] {
  if (readings.length < READINGS) return [];
  const recent = readings.slice(-READINGS).map(({ conversations }) => {
    return selfSustainingExchanges(conversations).filter(({ perSecond }) => perSecond >= MIN_PER_SECOND);
  });
  return recent
    .at(-1)!
    .filter(({ actors: [a, b] }) => recent.every((all) => all.some(({ actors }) => actors[0] === a && actors[1] === b)))
    .map(({ actors, perSecond }) => ({
      kind: 'loop',
      actorPaths: actors,
      summary: 'keep answering each other',
      detail: `${formatCompact(perSecond)} messages a second go each way, and little else reaches them. It may be a loop.`,
    }));
}

function hopLimitProblems({ at, recentDeadLetters }: SystemStats): Problem[] {
  return recentDeadLetters
    .filter((letter) => letter.reason === 'hop-limit' && at - letter.at < HOP_LIMIT_RECENT_MS)
    .map((letter) => ({
      kind: 'loop',
      actorPaths: actorsOf([letter]),
      summary: 'ran into the hop limit',
      detail: `${letter.method}() has been dropped ${formatCount(letter.count, 'time')}, at the end of what may be a loop.`,
    }));
}

function actorsOf(links: readonly Pick<Conversation, 'sender' | 'actor'>[]): string[] {
  return [...new Set(links.flatMap(({ sender, actor }) => [sender ?? actor, actor]))].sort();
}

/** Groups the conversations that share an actor, so that a cycle is one finding. */
function connectedGroups(links: readonly Conversation[]): Conversation[][] {
  let groups: Conversation[][] = [];
  for (const link of links) {
    const touches = (group: Conversation[]) =>
      actorsOf(group).some((each) => each === link.sender || each === link.actor);
    groups = [...groups.filter((group) => !touches(group)), [...groups.filter(touches).flat(), link]];
  }
  return groups;
}
