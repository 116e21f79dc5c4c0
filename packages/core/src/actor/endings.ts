/** The steps by which an instance makes way for the next. A stop begins with the same `windDown`. */
import type { Message } from './actor.js';
import type { Address } from './address.js';
import type { Affairs } from './affairs.js';
import type { Incarnation } from './incarnation.js';

interface Ending {
  readonly address: Address;
  /** Read anew after each step, since the program's code may spawn at any of them. */
  readonly affairs: Readonly<Pick<Affairs<never>, 'children' | 'ties'>>;
}

export async function retire(
  cell: Ending,
  incarnation: Incarnation,
  error: unknown,
  message: Message | undefined,
): Promise<void> {
  await windDown(cell, incarnation);
  cell.affairs.children?.hold(true);
  if (incarnation.status === 'started') await incarnation.preRestart(error, message);
  // With no preRestart to say otherwise, the children go: the next instance will want their names.
  if (incarnation.status !== 'started') await stopChildrenForRestart(cell);
  incarnation.end();
  const { children } = cell.affairs;
  for (const child of children ?? []) if (child.state === 'stopping') child.bar(cell.address.path);
  await children?.whenStopped();
  children?.markSurvivors();
}

export async function stopChildrenForRestart({ address, affairs: { children, ties } }: Ending): Promise<void> {
  for (const child of children ?? []) {
    ties?.unwatch(child.address);
    child.bar(address.path);
    child.stop();
  }
  await children?.whenStopped();
}

export function windDown({ affairs }: Ending, incarnation: Incarnation): Promise<void> | undefined {
  // The handler in progress may be awaiting a child.
  if (incarnation.busy) affairs.children?.hold(false);
  return incarnation.windDown();
}
