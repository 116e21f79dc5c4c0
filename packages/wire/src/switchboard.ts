import { Doorbell, type Doorbells } from './doorbell.js';
import { type FrameReceiver, Link, type LinkEnd } from './link.js';

/**
 * How many frames one poll takes from one ring. A flood is then handled while it is still in the cache, rather than
 * piled up first. A round guess.
 */
const BATCH_FRAMES = 256;

interface Line {
  readonly link: Link;
  readonly receiver: FrameReceiver;
}

/** All of one thread's links, and the doorbell that says which of them to look at. */
export class Switchboard {
  readonly #slot: number;
  readonly #doorbells: Doorbells;
  readonly #doorbell: Doorbell;
  readonly #ringBytes: number;
  readonly #catchUp: () => void;
  readonly #lines: (Line | undefined)[] = [];

  /**
   * @param catchUp called between seeing frames and reading them, so that the owner can first learn whatever their
   *   sender knew by other ways. It may open and close links.
   */
  constructor(slot: number, doorbells: Doorbells, ringBytes: number, catchUp: () => void) {
    this.#slot = slot;
    this.#doorbells = doorbells;
    this.#doorbell = new Doorbell(doorbells, slot);
    this.#ringBytes = ringBytes;
    this.#catchUp = catchUp;
  }

  /** Opens a link that takes frames at once, and sends them when it is connected. It replaces any in that slot. */
  open<R extends FrameReceiver>(slot: number, receiverFor: (link: Link) => R): R {
    this.close(slot);
    const link = new Link(this.#slot, new Doorbell(this.#doorbells, slot), this.#ringBytes);
    const receiver = receiverFor(link);
    this.#lines[slot] = { link, receiver };
    return receiver;
  }

  /** An end that comes after its link was closed is discarded. */
  connect(slot: number, end: LinkEnd): void {
    const line = this.#lines[slot];
    if (line === undefined) {
      end.port.close();
      return;
    }
    line.link.connect(end);
    // The other thread may have rung before there was a link to look at. If its bit is still set, beyond the groups
    // that `park` looked at, no ring would wake this thread until it is cleared.
    this.#doorbell.dismiss(slot);
    this.#doorbell.ring(slot);
  }

  close(slot: number): void {
    this.#lines[slot]?.link.close();
    this.#lines[slot] = undefined;
  }

  get alarmed(): boolean {
    return this.#doorbell.alarmed;
  }

  get awakeThreads(): number {
    return this.#doorbell.awakeThreads(Math.max(this.#groups, 1 + (this.#slot >> 5)));
  }

  get backlogBytes(): number {
    return this.#lines.reduce((sum, line) => sum + (line?.link.backlogBytes ?? 0), 0);
  }

  /** Whether nothing waits to be read or to be written. */
  get drained(): boolean {
    return this.#lines.every((line) => line === undefined || (line.link.overflowBytes === 0 && !line.link.hasUnread));
  }

  confirmRead(slot: number): boolean {
    return this.#lines[slot]?.link.confirmRead() ?? true;
  }

  /**
   * Reads from and writes to every link whose other end has rung, and says whether anything moved.
   * @param onAlarm looks at whatever else the alarm may have been raised for
   */
  poll(onAlarm?: () => void): boolean {
    const alarmed = this.#doorbell.takeAlarm();
    if (alarmed) this.#catchUp();
    let moved = false;
    for (let group = 0; group < this.#groups; group++) {
      for (let bits = this.#doorbell.callers(group); bits !== 0; bits &= bits - 1) {
        if (this.pollOne(lowestCaller(group, bits), alarmed ? Infinity : BATCH_FRAMES)) moved = true;
      }
    }
    if (alarmed) onAlarm?.();
    return moved;
  }

  pollOne(slot: number, maxFrames: number): boolean {
    const line = this.#lines[slot];
    if (line === undefined) return false;
    const hasFrames = line.link.look();
    if (hasFrames) {
      this.#catchUp();
      line.link.read(line.receiver, maxFrames);
    }
    return line.link.flush() || hasFrames;
  }

  /** Stops polling the links that have gone silent. They ring again when they have something to say. */
  dismissSilent(): void {
    for (let group = 0; group < this.#groups; group++) {
      for (let bits = this.#doorbell.callers(group); bits !== 0; bits &= bits - 1) {
        const caller = lowestCaller(group, bits);
        this.#doorbell.dismiss(caller);
        const link = this.#lines[caller]?.link;
        // Frames that move here count as work, or an owner that waits to be `drained` would sleep through it.
        if (link?.flush() || link?.hasUnread) this.#doorbell.ring(caller);
      }
    }
  }

  /** Sleeps until a link needs attention, and then calls `onWake`. False means that one needs it now. */
  park(onWake: () => void): boolean {
    this.dismissSilent();
    return this.#doorbell.park(this.#groups, onWake);
  }

  unpark(): void {
    this.#doorbell.unpark();
  }

  get #groups(): number {
    return (this.#lines.length + 31) >> 5;
  }
}

function lowestCaller(group: number, bits: number): number {
  return (group << 5) + 31 - Math.clz32(bits & -bits);
}
