import type { ActorName } from '../protocol/address.js';
import type { Signal } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import type { ChildSpec } from '../protocol/props.js';
import type { ReportedActor } from '../protocol/reporter.js';

/**
 * What the directory holds for one actor. Nearly every cell is an `ActorCell`. An extension may provide another kind,
 * such as a proxy for an actor that runs elsewhere.
 */
export interface Cell extends ActorName, ReportedActor {
  readonly spec: ChildSpec;

  /** How many messages wait for the actor. */
  readonly queued: number;
  /** Is called once, when the cell has entered the directory. */
  start(): void;
  deliver(envelope: Envelope): void;
  signal(signal: Signal, payload: unknown, fromSlot: number): void;
  /** A message to the actor has become a dead letter before the actor began on it. */
  withdraw(envelope: Envelope): void;
  /** The actor may be able to take a message that it could not take before. */
  schedule?(): void;
  /** When a request to the actor last made progress. -Infinity if it has made none. */
  lastProgress(envelope: Envelope): number;
  describe(): CellDescription;
  /** The thread is ending with the actor still on it. No hook runs. */
  kill(): void;
}

export interface CellDescription {
  /** As `ActorStats` documents it. */
  readonly state: string;
  /** The method whose promise the actor awaits. */
  readonly handling: string | undefined;
  readonly children: number;
}
