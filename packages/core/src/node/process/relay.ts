/**
 * A dispatcher's child process runs an ordinary thread, with the same kernel as any other. But it shares no memory with the
 * system. So a *relay*, a thread of the parent, takes its slot. To all other threads the relay is that thread: it has the
 * doorbell, the rings and the places in the pools' queues. It passes frames on unread, and runs the child's calls on shared memory.
 *
 *   thread ◄── ring ──► relay ◄── sockets ──► the child's thread
 *
 * All that the child does reaches the relay in one ordered stream. So when a frame arrives, what its sender wrote to shared
 * memory before it has been written, as between threads. The other way, topology events precede the frames that depend on
 * them, and a reply follows all that was written before it. No path leads through the main thread, and the sockets are pairs
 * that have no name.
 */

import type { Duplex } from 'node:stream';
import { setImmediate, setTimeout } from 'node:timers';
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import {
  BATCH_FRAMES,
  Doorbell,
  type FrameForwarder,
  type FrameReceiver,
  frameBytes,
  Poller,
  type Source,
} from '@corecast/wire';
import { realNow } from '../../base/clock.js';
import { OverloadedError } from '../../base/errors.js';
import { ThreadLoad } from '../../dispatch/thread-load.js';
import type { ThreadTable } from '../../dispatch/thread-table.js';
import { slotOf, type ThreadId } from '../../protocol/address.js';
import type { TopologyEvent } from '../../protocol/topology.js';
import { IdleStrategy, idleOptionsOf } from '../idle-strategy.js';
import { RealClock } from '../real-clock.js';
import { readAttachments, writeAttachments } from './attachments.js';
import { FrameBatcher } from './frame-batcher.js';
import type { RelayData } from './process-data.js';
import { readValues, writeValues } from './record-values.js';
import * as records from './records.js';
import { HOST_ID, LINKS_ID, type Relay, type RelayHost } from './relay-api.js';
import { ServedMemory } from './served-memory.js';

/** While the child has this much to read, the rings are left unread, so that a flood backs up at its senders. */
const MAX_UNWRITTEN_BYTES = 256 * 1024;
/** How often the relay checks for an alarm while the child is congested, and for frames while it works on a batch. */
const LOOK_MS = 2;
/** This many frames at once, in both directions together, show that their senders do not wait for each answer. */
const MIN_BATCH_FRAMES = 16;
/** How long the relay keeps batching after that. */
const BATCHING_MS = 1;

export interface ChildChannels {
  readonly inbound: Duplex;
  readonly outbound: Duplex;
  /** Has the child's main thread raise the alarm, for a thread that computes and so reads no socket. */
  alarm(): void;
}

interface Connection extends FrameReceiver {
  readonly link: FrameForwarder;
}

export class FrameRelay implements Relay {
  readonly memory: ServedMemory;
  readonly #child: ChildChannels;
  readonly #table: ThreadTable;
  readonly #topologyEvents: MessagePort;
  readonly #doorbell: Doorbell;
  readonly #poller: Poller<Connection>;
  readonly #idleStrategy: IdleStrategy;
  readonly #toChild = new records.RecordWriter();
  readonly #replies = new records.RecordWriter();
  readonly #batcher = new FrameBatcher();
  // These two are by slot.
  readonly #threads = new Map<number, ThreadId>();
  readonly #ports = new Map<number, MessagePort[]>();
  #topologyVersion: number;
  #writtenBytes = 0;
  #isChildParked = false;
  /** Whether a frame or an event has been passed on since the last alarm. */
  #hasNews = false;
  #awaitsAnswerToAlarm = false;
  /** What the child was last told is not so. It waits for an alarm when that changes. */
  #awaited: (() => boolean) | undefined;
  /** The frames that have been passed on since the end of the last poll, to the child and from it. */
  #frames = 0;
  #batchingUntil = 0;
  #isHeld = false;
  #isPaused = false;
  #isScheduled = false;
  /** It is separate, so that no poll waits for it. */
  #lookTimer: NodeJS.Timeout | undefined;

  constructor(data: RelayData, table: ThreadTable, child: ChildChannels, host: RelayHost) {
    const { thread, doorbells, relaySettings: settings } = data;
    const slot = slotOf(thread);
    this.#child = child;
    this.#table = table;
    this.#topologyEvents = data.topologyEvents;
    this.#topologyVersion = data.topologyVersion;
    this.#threads.set(slot, thread);
    this.#doorbell = new Doorbell(doorbells, slot);
    const poller = new Poller(slot, doorbells, settings.wire.ringBytes, {
      catchUp: () => this.#catchUp(),
      receiverFor: (other, link) => this.#connectionTo(other, link),
    });
    this.#poller = poller;
    const relay = this;
    const load = {
      answers: 0,
      get awaitedAnswers() {
        return Number(!relay.#isChildParked);
      },
      get awakeThreads() {
        return poller.awakeThreads;
      },
    };
    this.#idleStrategy = new IdleStrategy(load, idleOptionsOf(settings));
    this.memory = new ServedMemory({
      thread,
      slot,
      table,
      doorbells,
      load: new ThreadLoad(table, this.#doorbell, slot),
      clock: new RealClock(),
      isAlive: (other) => {
        this.#catchUp();
        return this.#threads.get(slotOf(other)) === other;
      },
    });
    this.memory.objects.set(LINKS_ID, this).set(HOST_ID, host);

    const reader = new records.RecordReader(this.#fromChild);
    child.outbound.on('data', (bytes: Buffer) => {
      reader.append(bytes);
      this.#batcher.publish();
      this.#idleStrategy.foundWork();
      this.#pump();
    });
    this.#schedule();
  }

  // To the child.

  readonly #pump = (): void => {
    const poller = this.#poller;
    if (this.#isHeld || !this.#child.inbound.writable) return;
    poller.unpark();
    if (this.#isPaused || this.#child.inbound.writableLength > MAX_UNWRITTEN_BYTES) {
      if (poller.alarmed) this.#alarmAhead();
      this.#lookLater();
      return;
    }
    const framesFromChild = this.#frames;
    if (poller.poll(this.#onAlarm)) this.#idleStrategy.foundWork();
    this.#write();
    const now = realNow();
    const mayHaveMore = this.#frames - framesFromChild >= BATCH_FRAMES;
    if (this.#frames >= MIN_BATCH_FRAMES) this.#batchingUntil = now + BATCHING_MS;
    this.#frames = 0;
    // It polls by turns of the event loop, which look at the socket too.
    if (mayHaveMore || !this.#park(now)) this.#schedule();
    else if (!this.#isChildParked) this.#doorbell.showAwake();
    // This comes last, since a poll or a park may use up the only ring that tells of the change.
    if (this.#awaited?.()) {
      this.#awaited = undefined;
      this.#doorbell.alarm();
    }
  };

  /**
   * Batches keep both the senders and the child busy, so the relay must not take a core from them: it does not poll, and no
   * frame wakes it while the child has work. The child wakes it for the next batch.
   */
  #park(now: number): boolean {
    if (now >= this.#batchingUntil) return !this.#idleStrategy.shouldLookAgain(now) && this.#poller.park(this.#pump);
    if (this.#isChildParked) return this.#poller.park(this.#pump);
    this.#lookLater();
    return this.#doorbell.park(0, this.#pump);
  }

  #lookLater(): void {
    this.#lookTimer ??= setTimeout(this.#onLookTimer, LOOK_MS);
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(this.#onScheduled);
  }

  readonly #onScheduled = (): void => {
    this.#isScheduled = false;
    this.#pump();
  };

  readonly #onLookTimer = (): void => {
    this.#lookTimer = undefined;
    this.#pump();
  };

  #connectionTo(slot: number, link: FrameForwarder): Connection {
    return {
      link,
      receive: (source, offset, attachments) => {
        if (attachments !== undefined) writeAttachments(this.#toChild, attachments, this.memory);
        this.#toChild.write(records.FRAME, slot, source, offset, frameBytes(source.view.getInt32(offset, true)));
        this.#hasNews = true;
        this.#frames++;
      },
    };
  }

  #catchUp(): void {
    while (this.#topologyVersion !== this.#table.topologyVersion) {
      this.#topologyVersion = (this.#topologyVersion + 1) | 0;
      writeValues(this.#toChild, records.TOPOLOGY, [this.#apply(receiveMessageOnPort(this.#topologyEvents)!.message)]);
      this.#hasNews = true;
    }
  }

  /** Returns the event without its ports, which wait here until the child has read of them. */
  #apply(event: TopologyEvent): unknown {
    if (event.kind !== 'linked') {
      this.#threads.delete(event.kind === 'lost' ? slotOf(event.loss.thread) : event.slot);
      return event;
    }
    for (const { thread, port } of event.links) {
      const slot = slotOf(thread);
      this.#threads.set(slot, thread);
      this.#ports.set(slot, [...(this.#ports.get(slot) ?? []), port]);
    }
    return { ...event, links: event.links.map(({ thread }) => ({ thread })) };
  }

  readonly #onAlarm = (): void => {
    this.#toChild.write(records.ALARM, 0, records.NO_BODY, 0, 0);
    // A pool's queue raises the alarm for each message, and that is no reason to interrupt a handler.
    if (this.#hasNews) this.#alarmAhead();
    this.#hasNews = false;
  };

  #alarmAhead(): void {
    if (!this.#awaitsAnswerToAlarm) this.#child.alarm();
    this.#awaitsAnswerToAlarm = true;
  }

  #write(): void {
    if (this.#toChild.pendingBytes === 0) return;
    this.#writtenBytes += this.#toChild.pendingBytes;
    this.#isChildParked = false;
    this.#child.inbound.write(this.#toChild.take());
  }

  // From the child.

  readonly #fromChild = (kind: number, number: number, source: Source, offset: number, length: number): void => {
    if (kind === records.FRAME) {
      this.#frames++;
      this.#batcher.add(this.#poller.open(number).link, source, offset, length);
      return;
    }
    this.#batcher.publish();
    if (kind === records.PARKED) this.#isChildParked = number === (this.#writtenBytes & records.NUMBER_MASK);
    else if (kind === records.ALARM) this.#poller.open(number).link.alarm();
    else if (kind === records.ATTACHMENTS)
      this.#batcher.attachments = readAttachments(source, offset, length, this.memory);
    else if (kind === records.POST) this.#run(readValues(source, offset));
    else this.#answer(readValues(source, offset));
  };

  #run([id, key, ...args]: unknown[]): unknown {
    const target = this.memory.objects.get(id as number)!;
    const member: unknown = Reflect.get(target, key as string);
    return typeof member === 'function' ? member.apply(target, args) : member;
  }

  #answer(request: unknown[]): void {
    let outcome: [result: unknown, refusal?: string];
    try {
      outcome = [this.#run(request)];
    } catch (error) {
      if (!(error instanceof OverloadedError)) throw error;
      outcome = [undefined, error.message];
    }
    this.#catchUp();
    this.#write();
    writeValues(this.#replies, records.REPLY, [this.#writtenBytes, ...outcome]);
    this.#child.outbound.write(this.#replies.take());
  }

  // The child's calls.

  connect(slot: number): void {
    this.#poller.connect(slot, this.#ports.get(slot)!.shift()!);
  }

  close(slot: number): void {
    this.#poller.close(slot);
  }

  pollOne(slot: number): boolean {
    return this.#poller.pollOne(slot, Infinity);
  }

  answerAlarm(): void {
    this.#poller.poll(this.#onAlarm);
    this.#awaitsAnswerToAlarm = false;
  }

  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
  }

  get backlogBytes(): number {
    return this.#poller.backlogBytes;
  }

  holdIfDrained(): boolean {
    const drained = this.#checkOrAwait(() => this.#poller.drained);
    this.#isHeld ||= drained;
    return drained;
  }

  release(): void {
    this.#isHeld = false;
  }

  confirmRead(slot: number): boolean {
    return this.#checkOrAwait(() => this.#poller.confirmRead(slot));
  }

  #checkOrAwait(condition: () => boolean): boolean {
    const holds = condition();
    if (!holds) this.#awaited = condition;
    return holds;
  }

  reclaim(slot: number): [ArrayBuffer, boolean][] {
    const frames: [ArrayBuffer, boolean][] = [];
    this.#poller.open(slot).link.reclaim(({ bytes, view }, offset, whole) => {
      const length = frameBytes(view.getInt32(offset, true));
      frames.push([new Uint8Array(bytes.subarray(offset, offset + length)).buffer, whole]);
    });
    return frames;
  }
}
