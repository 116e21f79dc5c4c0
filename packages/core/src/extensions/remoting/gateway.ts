import type { Cell } from '../../actor/cell.js';
import { type Address, MAIN_SLOT, virtualAddress } from '../../protocol/address.js';
import type { Signal } from '../../protocol/control.js';
import type { Envelope } from '../../protocol/envelope.js';
import type { ChildSpec } from '../../protocol/props.js';
import type { ClusterStats } from './api.js';

export const REMOTING = 'remoting';

/**
 * The kind of address of another member's actor, or of anything else that the gateway answers for. It leads to the main
 * thread. For an actor, the base path is its path, `#` and the token by which its own member knows it.
 */
export const REMOTE = -2;

export function remoteAddress(basePath: string): Address {
  return virtualAddress(REMOTE, MAIN_SLOT, basePath);
}

/** The remote address at which the gateway answers whether the member may use its store. */
export const STORE_CHECK = '/system/store-check';

/** Where a child that is spawned with `member` is to run. */
export interface RemoteDeploy {
  readonly member: string;
  readonly typeName: string;
  /** Ids in that member's config. */
  readonly dispatcher?: string | undefined;
  readonly mailbox?: string | undefined;
}

/** A member's way to the others. It is on the main thread, and the cluster package provides it. */
export interface Gateway {
  deliver(envelope: Envelope): void;
  signal(to: Address, signal: Signal, fromSlot: number): void;
  /** Sends an event to the other members. */
  publish(topic: string, event: unknown): void;
  /** The cell that stands in for a child on another member. */
  createProxy(deploy: RemoteDeploy, serial: number, spec: ChildSpec): Cell;
  /** A payload from another member has turned out to be malformed on its recipient's thread. */
  countMalformed(error: unknown): void;
  stats(): ClusterStats;
}
