import type { Conversation } from '@corecast/core';
import { RANKED } from '@corecast/core/internal';

export interface Exchange {
  readonly actors: readonly [string, string];
  /** The message rate in the quieter direction. */
  readonly perSecond: number;
}

/** Other traffic may be the cause of an exchange if it is at least this share of it. An estimate. */
const MIN_CAUSE_SHARE = 0.25;

/**
 * The pairs of actors that send to each other with no visible cause, busiest first. Requests and replies by `tell` also
 * go both ways, but then one of the two gets about as many messages from elsewhere, or from its own timer.
 */
export function selfSustainingExchanges(conversations: readonly Conversation[]): Exchange[] {
  const rate = (matches: (each: Conversation) => boolean): number =>
    conversations.filter(matches).reduce((sum, each) => sum + each.perSecond, 0);
  const between = (from: string, to: string): number => rate(({ sender, actor }) => sender === from && actor === to);

  // A full list may omit the cause, but then the cause is no busier than the list's last entry.
  const unlisted = conversations[RANKED - 1]?.perSecond ?? 0;

  const exchanges = new Map<string, Exchange>();
  for (const { sender, actor } of conversations) {
    if (sender === undefined || sender >= actor) continue;
    const [forward, backward] = [between(sender, actor), between(actor, sender)];
    const other = unlisted + rate((each) => each.actor === sender || each.actor === actor) - forward - backward;
    const perSecond = Math.min(forward, backward);
    if (perSecond === 0 || other >= MIN_CAUSE_SHARE * perSecond) continue;
    exchanges.set(`${sender} ${actor}`, { actors: [sender, actor], perSecond });
  }
  return [...exchanges.values()].sort((a, b) => b.perSecond - a.perSecond);
}
