/** The objects that every relay has from the start, as the thread in its child process calls them. */
import type { RunningHandler } from '../../system/environment.js';

export const LINKS_ID = 0;
export const MEMORY_ID = 1;
export const HOST_ID = 2;
export const TABLE_ID = 3;
export const FIRST_FREE_ID = 4;

/** The relay's links to the other threads. Most of these are a `Poller`'s. */
export interface Relay {
  /** Connects the oldest port that a topology event has brought for the slot. */
  connect(slot: number): void;
  close(slot: number): void;
  /** Passes on all that the slot's thread has sent. */
  pollOne(slot: number): boolean;
  /** Passes on all that was sent before the last alarm. */
  answerAlarm(): void;
  /** While it is paused, only `pollOne` and `answerAlarm` pass frames on. */
  setPaused(isPaused: boolean): void;
  readonly backlogBytes: number;
  /** After a yes, nothing is passed on until `release`. After a no, an alarm follows when that changes. */
  holdIfDrained(): boolean;
  release(): void;
  /** After a no, an alarm follows when that changes. */
  confirmRead(slot: number): boolean;
  reclaim(slot: number): [frame: ArrayBuffer, whole: boolean][];
}

/** Shared memory, and the objects that are opened on it. */
export interface RelayMemory {
  /** Returns the buffer's id. */
  create(typeId: string, init: unknown[]): number;
  open(objectId: number, typeId: string, bufferId: number, args: unknown[]): void;
  dropBuffer(id: number): void;
  dropObject(id: number): void;
}

/** The thread's output, and what it tells its relay beforehand, since a crash leaves no time. */
export interface RelayHost {
  print(stream: 'stdout' | 'stderr', chunk: Uint8Array): void;
  /** The start whose code is on the thread's stack, if there is one. */
  setStarting(handlers: readonly RunningHandler[]): void;
  /** A start has begun to await, an import perhaps. */
  beginStart(token: number, handler: RunningHandler): void;
  endStart(token: number): void;
  aborting(handlers: readonly RunningHandler[]): void;
}
