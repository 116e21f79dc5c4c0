import type { RuntimeContext } from '../actor/runtime-context.js';
import type { Heap } from '../base/heap.js';
import type { Address } from '../protocol/address.js';

/** A pool of routees, or a runner of tasks. */
export interface RegisteredPool {
  readonly address: Address;
  readonly className: string;
  readonly router: string;
  readonly min: number;
  readonly max: number;
}

export interface TaskThreadReading extends Heap {
  /** Distinct among the task threads that one thread has started. */
  readonly id: number;
  /** The path of its runner. */
  readonly actor: string;
  readonly dispatcher: string;
  readonly state: 'running' | 'ended' | 'lost' | 'recycled';
  readonly busyMs: number;
  readonly utilization: number;
  readonly messages: number;
  /** The task in progress, and for how long it has at least held the thread. */
  readonly task: { readonly method: string; readonly heldMs: number } | undefined;
}

export type TaskThreadTotals = Record<'busyMs' | 'messages' | 'threadsLost' | 'threadsRecycled', number>;

const registries = new WeakMap<RuntimeContext, PoolRegistry>();

/** The pools and task threads that one thread has started. Extensions list them here, and the stats read them. */
export class PoolRegistry {
  /** By serial. */
  readonly pools = new Map<number, RegisteredPool>();
  /** Is told how long a sampled task has kept its thread busy. */
  onTaskTimed: ((className: string, method: string, ms: number, weight: number) => void) | undefined;
  readonly #taskThreads = new Set<() => TaskThreadReading>();
  readonly #endedByDispatcher = new Map<string, TaskThreadTotals>();

  static of(runtime: RuntimeContext): PoolRegistry {
    if (!registries.has(runtime)) registries.set(runtime, new PoolRegistry());
    return registries.get(runtime)!;
  }

  addPool(pool: RegisteredPool): void {
    this.pools.set(pool.address.serial, pool);
  }

  addTaskThread(read: () => TaskThreadReading): void {
    // This forgets the threads that have ended, even if nobody asks for stats.
    this.readTaskThreads();
    this.#taskThreads.add(read);
  }

  readTaskThreads(): { running: TaskThreadReading[]; ended: Map<string, TaskThreadTotals> } {
    const running: TaskThreadReading[] = [];
    for (const read of this.#taskThreads) {
      const reading = read();
      if (reading.state === 'running') {
        running.push(reading);
      } else {
        this.#taskThreads.delete(read);
        addTaskThread(this.#endedByDispatcher, reading);
      }
    }
    return { running, ended: new Map(this.#endedByDispatcher) };
  }
}

export function addTaskThread(totals: Map<string, TaskThreadTotals>, reading: TaskThreadReading): void {
  const [threadsLost, threadsRecycled] = [Number(reading.state === 'lost'), Number(reading.state === 'recycled')];
  addTotals(totals, reading.dispatcher, { ...reading, threadsLost, threadsRecycled });
}

export function addTotals(totals: Map<string, TaskThreadTotals>, dispatcher: string, more: TaskThreadTotals): void {
  const { busyMs = 0, messages = 0, threadsLost = 0, threadsRecycled = 0 } = totals.get(dispatcher) ?? {};
  totals.set(dispatcher, {
    busyMs: busyMs + more.busyMs,
    messages: messages + more.messages,
    threadsLost: threadsLost + more.threadsLost,
    threadsRecycled: threadsRecycled + more.threadsRecycled,
  });
}
