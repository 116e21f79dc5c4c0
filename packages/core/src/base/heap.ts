/** The memory of one thread. */
export interface Heap {
  readonly heapBytes: number;
  readonly heapLimitBytes: number;
  /** Undefined on a simulated thread. */
  readonly capacity?: {
    /** The limit on long-lived objects, such as a backlog of messages. */
    readonly oldGenerationBytes: number;
    /** The part of `heapBytes` that is in the young generation. */
    readonly youngBytes: number;
    /** Memory in use outside the heap, such as Buffers. */
    readonly externalBytes: number;
    /** The memory of the machine or the container that this process does not use. */
    readonly spareProcessBytes: number;
  };
}
