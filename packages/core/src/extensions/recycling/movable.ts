/** Which actors can move to a new thread, and when. */

import { ActorCell } from '../../actor/actor-cell.js';
import type { Cell } from '../../actor/cell.js';
import { SYSTEM_ENTITIES } from '../../config/index.js';
import { isEntityPath } from '../entities/entity-address.js';

/**
 * Whether the thread has to stay for the actor's sake. A routee is made to be replaced, and a persistent entity recovers, as do
 * corecast's own. Any children would stop with them.
 */
export function keepsThread(cell: Cell): boolean {
  if (!(cell instanceof ActorCell)) return cell.describe().state !== 'stopping';
  if (cell.isStopping) return false;
  if (cell.children?.size) return true;
  if (!isEntityPath(cell.basePath)) return !cell.address.isReusable;
  return cell.hasVolatileState && !cell.basePath.startsWith(SYSTEM_ENTITIES);
}

/** Whether a stop would cut nothing short. */
export function isAtRest(cell: Cell): cell is ActorCell {
  return cell instanceof ActorCell && cell.isAtRest && !cell.hasBackgroundWork && cell.queued === 0;
}

export function moveOut(cell: ActorCell): void {
  // An entity is passivated, which nobody takes for its end.
  if (isEntityPath(cell.basePath)) cell.signal({ kind: 'stop' }, undefined, cell.runtime.slot);
  else cell.moveOut();
}
