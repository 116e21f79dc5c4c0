import type { Conversation } from '@corecast/core';
import { RANKED } from '@corecast/core/seams';

export interface Exchange {
  readonly actors: readonly [string, string];
  /** In the quieter direction. */
  readonly perSecond: number;
}

/** Other mail that is at least this share of an exchange may be what causes it. A guess. */
const CAUSE_SHARE = 0.25;

/**
 * The pairs of actors that send to each other with no cause in sight, the busiest first. Requests and answers by `tell`
 * also go both ways, but then one of the two gets about as much mail from elsewhere, or from its own timer.
 */
export function unpromptedExchanges(conversations: readonly Conversation[]): Exchange[] {
  const rate = (matches: (each: Conversation) => boolean): number =>
    conversations.filter(matches).reduce((sum, each) => sum + each.perSecond, 0);
  const between = (from: string, to: string): number => rate(({ sender, actor }) => sender === from && actor === to);

  // A full list may have left the cause out, though none that is busier than its last entry.
  const unlisted = conversations[RANKED - 1]?.perSecond ?? 0;

  const exchanges = new Map<string, Exchange>();
  for (const { sender, actor } of conversations) {
    if (sender === undefined || sender >= actor) continue;
    const [there, back] = [between(sender, actor), between(actor, sender)];
    const other = unlisted + rate((each) => each.actor === sender || each.actor === actor) - there - back;
    const perSecond = Math.min(there, back);
    if (perSecond === 0 || other >= CAUSE_SHARE * perSecond) continue;
    exchanges.set(`${sender} ${actor}`, { actors: [sender, actor], perSecond });
  }
  return [...exchanges.values()].sort((a, b) => b.perSecond - a.perSecond);
}
