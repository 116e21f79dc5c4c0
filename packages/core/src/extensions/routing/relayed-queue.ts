/**
 * A pool's shared queue, for a thread in a child process. Its relay takes and writes the frames in its name.
 *
 * A round trip to the relay costs as much as a short message does, so a consumer makes one for each message: the take. That
 * also says whether more waits, and whether any message is assigned. Whatever else may have left work in the queue raises the
 * alarm, so until the next alarm the consumer need not ask. The relay checks the queue again on the consumer's behalf, after a
 * change to WANTS_WORK (`queue-wakeups.ts`) and when a routee becomes idle.
 * No message is taken early, so none waits behind a long one, and a crash loses only the calls that were in progress.
 */
import { createSharedQueue, Packet, type ProducerOwner, type QueueWakeups, Source } from '@corecast/wire';
import { forwardTo, type Relayed, type SharedType, type SharingThread } from '../../runtime/shared-memory.js';
import { PoolQueue, type QueueWriter } from './pool-queue.js';

/** The writer's methods, less the one whose argument is a packet. */
type WriterMethod = Exclude<keyof QueueWriter, 'send' | 'maxFrameBytes' | 'pendingBytes' | 'pendingFrames'>;

/** What a call to the writer has led to. Nothing else changes a writer, so its state is known between calls. */
interface WriterOutcome {
  readonly result: unknown;
  readonly pendingBytes: number;
  readonly pendingFrames: number;
  readonly taken: readonly Parameters<ProducerOwner['taken']>[];
}

/** The queue on the relay, with the calls whose arguments and results have to be turned into plain values. */
class ServedQueue extends PoolQueue {
  readonly #thread: SharingThread;
  readonly #host: number;
  readonly #packet = new Packet();
  readonly #taken: Parameters<ProducerOwner['taken']>[] = [];
  #writer: QueueWriter | undefined;

  constructor(thread: SharingThread, buffer: SharedArrayBuffer, concurrency: number) {
    super(thread, buffer, concurrency);
    this.#thread = thread;
    this.#host = this.hostSlots.indexOf(thread.slot);
  }

  /** The consumer's own news of being busy may be a moment late, so other hosts are woken from here. */
  takeFrame(): [frame: Uint8Array | undefined, hasMore: boolean, assigned: number] {
    const packet = this.#packet;
    const isTaken = this.take(this.#thread.thread, packet);
    const assigned = this.#host < 0 ? 0 : this.assigned(this.#host);
    if (!isTaken) return [undefined, false, assigned];
    if (this.#host >= 0) {
      this.wakeups.wantWork(this.#host, false);
      this.setIdle(this.#host, Math.max(0, assigned - this.load(this.#host) - 1));
    }
    const { hasWork } = this;
    if (hasWork) this.wakeups.offerWork();
    return [packet.bytes.subarray(0, packet.length), hasWork && !this.closed, assigned];
  }

  alarmIfAssigned(): void {
    if (this.assigned(this.#host) > 0) this.alarmHost(this.#thread.slot);
  }

  wantWork(wants: boolean): void {
    this.wakeups.wantWork(this.#host, wants);
    if (!this.hasWork || this.closed) return;
    if (wants) this.alarmHost(this.#thread.slot);
    else this.wakeups.offerWork();
  }

  /** A sender may have counted on a routee that was busy already, and have woken no other host. */
  showIdle(host: number, consumers: number): void {
    const loadBefore = this.load(host);
    this.setIdle(host, consumers);
    if (this.load(host) > loadBefore && this.hasWork && !this.closed) this.wakeups.offerWork();
  }

  offerWork(): void {
    this.wakeups.offerWork();
  }

  hostLost(slot: number): void {
    this.wakeups.threadLost(slot);
  }

  /** Returns the writer's `maxFrameBytes`. */
  claimWriter(): number | undefined {
    this.#writer = this.openWriter((...taken) => this.#taken.push(taken));
    return this.#writer?.maxFrameBytes;
  }

  write(frame: Uint8Array, tag: number, priority: number | undefined): WriterOutcome {
    this.#packet.assign(frame);
    return this.#outcome(this.#writer!.send(this.#packet, tag, priority));
  }

  callWriter(method: WriterMethod, arg?: number): WriterOutcome {
    const writer = this.#writer!;
    if (method === 'takeBack') return this.#outcome(writer.takeBack(arg!)?.buffer);
    if (method === 'takeBackPending')
      return this.#outcome(Array.from(writer.takeBackPending(), ({ buffer }) => buffer));
    return this.#outcome(writer[method](arg!));
  }

  #outcome(result: unknown): WriterOutcome {
    const { pendingBytes, pendingFrames } = this.#writer!;
    return { result, pendingBytes, pendingFrames, taken: this.#taken.splice(0) };
  }
}

class RelayedWriter implements QueueWriter {
  readonly maxFrameBytes: number;
  pendingBytes = 0;
  pendingFrames = 0;
  readonly #queue: Relayed<ServedQueue>;
  readonly #taken: ProducerOwner['taken'];

  constructor(queue: Relayed<ServedQueue>, maxFrameBytes: number, taken: ProducerOwner['taken']) {
    this.maxFrameBytes = maxFrameBytes;
    this.#queue = queue;
    this.#taken = taken;
  }

  send({ bytes, length }: Packet, tag: number, priority?: number): void {
    this.#apply(this.#queue.call('write', bytes.subarray(0, length), tag, priority));
  }

  flush(): boolean {
    return this.#call('flush') as boolean;
  }

  wantRoom(): void {
    this.#call('wantRoom');
  }

  reportBacklog(coming: number): void {
    this.#call('reportBacklog', coming);
  }

  collectTaken(): void {
    this.#call('collectTaken');
  }

  takeBack(tag: number): Source | undefined {
    const frame = this.#call('takeBack', tag) as ArrayBuffer | undefined;
    return frame && new Source(frame);
  }

  *takeBackPending(): Generator<Source> {
    for (const frame of this.#call('takeBackPending') as ArrayBuffer[]) yield new Source(frame);
  }

  #call(method: WriterMethod, arg?: number): unknown {
    return this.#apply(this.#queue.call('callWriter', method, arg));
  }

  #apply({ result, pendingBytes, pendingFrames, taken }: WriterOutcome): unknown {
    this.pendingBytes = pendingBytes;
    this.pendingFrames = pendingFrames;
    for (const [tag, consumer] of taken) this.#taken(tag, consumer);
    return result;
  }
}

function connect(relayed: Relayed<ServedQueue>): PoolQueue {
  /** The count of alarms when the queue was last found empty. */
  let emptyAt: number | undefined;
  /** The count of alarms when this thread was last found to have no message assigned. */
  let noneAssignedAt: number | undefined;
  const wakeups: Omit<QueueWakeups, never> = {
    // A searcher promises to look again at once, and each look would be a round trip.
    search: () => false,
    pause() {},
    endSearch() {},
    wantWork: (_, wants) => relayed.post('wantWork', wants),
    offerWork: () => relayed.post('offerWork'),
    threadLost: (slot) => relayed.post('hostLost', slot),
  };
  const own: Partial<PoolQueue> = {
    hostSlots: relayed.call('hostSlots'),
    wakeups: wakeups as QueueWakeups,
    setIdle: (host, consumers) => relayed.post('showIdle', host, consumers),
    get seemsToHaveWork() {
      return emptyAt !== relayed.alarms;
    },
    get hasWork() {
      return emptyAt !== relayed.alarms;
    },
    take(_, into) {
      const { alarms } = relayed;
      const [frame, hasMore, assigned] = relayed.call('takeFrame');
      emptyAt = hasMore ? undefined : alarms;
      noneAssignedAt = assigned > 0 ? undefined : alarms;
      if (frame !== undefined) into.assign(frame);
      return frame !== undefined;
    },
    assignedWhenIdle(host) {
      if (noneAssignedAt !== relayed.alarms) return relayed.read('assigned', host);
      relayed.post('alarmIfAssigned');
      return 0;
    },
    openWriter(taken) {
      const maxFrameBytes = relayed.call('claimWriter');
      return maxFrameBytes === undefined ? undefined : new RelayedWriter(relayed, maxFrameBytes, taken);
    },
  };
  return forwardTo(relayed as Relayed<PoolQueue>, PoolQueue, {
    reads: ['assigned', 'load', 'lastStartedAt', 'hasMoreUrgent'],
    posts: ['recordStart', 'offerRoom', 'assign', 'unassign', 'alarmHost', 'forgetDeadWriters'],
    own,
  });
}

export const POOL_QUEUE: SharedType<
  PoolQueue,
  ServedQueue,
  [concurrency: number],
  Parameters<typeof createSharedQueue>
> = {
  id: 'poolQueue',
  create: createSharedQueue,
  open: (thread, buffer, concurrency) => new PoolQueue(thread, buffer, concurrency),
  serve: (thread, buffer, concurrency) => new ServedQueue(thread, buffer, concurrency),
  connect,
};
