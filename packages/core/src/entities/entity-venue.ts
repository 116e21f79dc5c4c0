import type { ThreadId } from '../actor/address.js';
import type { Blueprint } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import type { Child, FamilyVenue } from '../actor/child.js';
import type { Placement } from '../dispatch/placement.js';
import type { ThreadTable } from '../dispatch/thread-table.js';

/** What entities need of the thread that they are on. */
export interface EntityVenue extends FamilyVenue {
  readonly table: ThreadTable;
  readonly placement: Placement;
  readonly spawner: { nextSerial(): number };
  readonly directory: { create(serial: number, blueprint: Blueprint): Cell };
  readonly offspring: FamilyVenue['offspring'] & { add(child: Child): void };
  isAlive(thread: ThreadId): boolean;
}
