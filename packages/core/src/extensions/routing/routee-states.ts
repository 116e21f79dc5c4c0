import { forwardTo, type SharedType } from '../../runtime/shared-memory.js';

export const ABSENT = 0;
export const STARTING = 1;
export const PRESENT = 2;
export const ENDING = 3;

/** The state and the room of each routee of an elastic pool, in shared memory. `elastic-size.ts` has the protocol. */
export class RouteeStates {
  readonly #states: Int32Array;
  readonly #rooms: Int32Array;

  constructor(buffer: SharedArrayBuffer) {
    const max = buffer.byteLength / 8;
    this.#states = new Int32Array(buffer, 0, max);
    this.#rooms = new Int32Array(buffer, 4 * max);
  }

  stateOf(index: number): number {
    return Atomics.load(this.#states, index);
  }

  count(state: number): number {
    let count = 0;
    for (let index = 0; index < this.#states.length; index++) if (this.stateOf(index) === state) count++;
    return count;
  }

  /** An absent routee has the room with which the next will start. */
  set(index: number, state: number, room: number): void {
    Atomics.store(this.#rooms, index, room);
    Atomics.store(this.#states, index, state);
  }

  /** False means that the routee was not absent. */
  markStarting(index: number): boolean {
    return Atomics.compareExchange(this.#states, index, ABSENT, STARTING) === ABSENT;
  }

  /** Marks the first absent routee from that index on as starting, and returns its index. */
  markNextStarting(from: number): number | undefined {
    for (let index = from; index < this.#states.length; index++) {
      if (this.stateOf(index) === ABSENT && this.markStarting(index)) return index;
    }
    return undefined;
  }

  get room(): number {
    let room = 0;
    for (let index = 0; index < this.#states.length; index++) room += this.#roomOf(index);
    return room;
  }

  get firstWithRoom(): number | undefined {
    for (let index = 0; index < this.#states.length; index++) if (this.#roomOf(index) > 0) return index;
    return undefined;
  }

  lowerRoom(index: number): void {
    Atomics.sub(this.#rooms, index, 1);
  }

  /** It is not below 0, though senders may race for the last room. */
  #roomOf(index: number): number {
    return this.stateOf(index) === ABSENT ? 0 : Math.max(0, Atomics.load(this.#rooms, index));
  }
}

export const ROUTEE_STATES: SharedType<RouteeStates, RouteeStates, [], [min: number, max: number, room: number]> = {
  id: 'routeeStates',
  create(min, max, room) {
    const buffer = new SharedArrayBuffer(8 * max);
    new Int32Array(buffer).fill(STARTING, 0, min).fill(room, max);
    return buffer;
  },
  open: (_, buffer) => new RouteeStates(buffer),
  connect: (relayed) => forwardTo(relayed, RouteeStates, { reads: ['stateOf', 'count'], posts: ['set', 'lowerRoom'] }),
};
