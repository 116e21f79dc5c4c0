import type { Codec, Doorbells, FrameReceiver, Links, PollerOwner } from '@corecast/wire';
import type { Clock } from '../base/clock.js';
import type { Settings } from '../config/index.js';
import type { RunQueue } from '../dispatch/run-queue.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import type { ThreadId } from '../protocol/address.js';
import type { ControlMessage } from '../protocol/control.js';
import type { LinkMetrics } from '../protocol/instrumentation.js';
import type { Recipients } from '../protocol/peer.js';
import type { Reporter } from '../protocol/reporter.js';
import type { ThreadLoss, TopologyEvent } from '../protocol/topology.js';
import type { ArrivalQueue } from './arrival-queue.js';
import type { PendingAsks } from './pending-asks.js';
import type { ValueCodecs } from './value-codecs.js';

export type PollerFactory = <R extends FrameReceiver>(owner: PollerOwner<R>) => Links<R>;

/** What the thread's runtime gives its peers. */
export interface PeerTableOptions {
  readonly thread: ThreadId;
  readonly settings: Settings;
  readonly table: ThreadTable;
  readonly doorbells: Doorbells;
  readonly clock: Clock;
  readonly queue: RunQueue;

  readonly reporter: Reporter;
  readonly recipients: Recipients;
  readonly codecs: ValueCodecs;
  /** For the runtime's own records, which the limits on messages must not refuse. */
  readonly recordCodec: Codec;
  /** The topology version before this thread's first event. */
  readonly topologyVersion: number;
  nextTopologyEvent(): TopologyEvent;
  /** Left out, the links are rings. */
  readonly createPoller?: PollerFactory;
  /** Is called between seeing frames and reading them. */
  beforeRead(): void;
  openLinkMetrics(slot: number): LinkMetrics;
  onControl(message: ControlMessage, payload: unknown, fromSlot: number): void;
  /** These two are called once all that the thread had sent has been read. */
  onThreadLost(loss: ThreadLoss): void;
  onThreadEnded(slot: number): void;
}

/** What the peers of one thread share. */
export interface PeerServices extends PeerTableOptions {
  readonly slot: number;
  readonly asks: PendingAsks;
  readonly arrivals: ArrivalQueue;
}
