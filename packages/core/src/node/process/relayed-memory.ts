import type { Clock } from '../../base/clock.js';
import { ThreadTable } from '../../dispatch/thread-table.js';
import { forwardTo, type Relayed, type SharedMemory } from '../../runtime/shared-memory.js';
import type { BufferIds } from './attachments.js';
import type { Channel } from './channel.js';
import { FIRST_FREE_ID, MEMORY_ID, type RelayMemory, TABLE_ID } from './relay-api.js';

/** Others use a thread's `activeAt` for timeouts and placement, to which this makes no difference. */
const ACTIVE_AT_SLACK_MS = 1;

/** In a child process a buffer of the system's is only a *stand-in*, which holds its id. */
export function createStandIn(id: number): SharedArrayBuffer {
  const buffer = new SharedArrayBuffer(Float64Array.BYTES_PER_ELEMENT);
  new Float64Array(buffer)[0] = id;
  return buffer;
}

/** The system's shared memory, for the thread in a child process. The relay keeps each part while this thread has a use for it. */
export class RelayedMemory implements SharedMemory, BufferIds {
  readonly #channel: Channel;
  readonly #clock: Clock;
  readonly #relay: Relayed<RelayMemory>;
  readonly #buffers = new FinalizationRegistry<number>((id) => this.#relay.post('dropBuffer', id));
  readonly #objects = new FinalizationRegistry<number>((id) => this.#relay.post('dropObject', id));
  #nextObjectId = FIRST_FREE_ID;

  constructor(channel: Channel, clock: Clock) {
    this.#channel = channel;
    this.#clock = clock;
    this.#relay = channel.object(MEMORY_ID);
  }

  readonly create: SharedMemory['create'] = (type, ...init) =>
    this.bufferWith(this.#relay.call('create', type.id, init));

  readonly open: SharedMemory['open'] = (type, buffer, ...args) => {
    const id = this.#nextObjectId++;
    const relayed: Parameters<typeof type.connect>[0] = this.#channel.object(id);
    this.#relay.post('open', id, type.id, this.idOf(buffer), args);
    this.#objects.register(relayed, id);
    return type.connect(relayed, this.#clock);
  };

  idOf(standIn: SharedArrayBuffer): number {
    return new Float64Array(standIn)[0]!;
  }

  bufferWith(id: number): SharedArrayBuffer {
    const standIn = createStandIn(id);
    this.#buffers.register(standIn, id);
    return standIn;
  }

  /** @param topologyVersion counts the events that have arrived, since only those can be read */
  openTable(slots: number, topologyVersion: () => number): ThreadTable {
    const relayed = this.#channel.object<ThreadTable>(TABLE_ID);
    let activeAt = -Infinity;
    let wasAwaiting: boolean | undefined;
    let isLoggingDeadLetters = true;
    const { isPinned, isShared } = ThreadTable.prototype;
    return forwardTo(relayed, ThreadTable, {
      reads: [
        'actors',
        'activeAt',
        'dispatcherIndex',
        'endedAt',
        'hasOrphans',
        'hasTimedOut',
        'isAwaiting',
        'isEnding',
        'isOccupied',
        'slotsWithTopics',
        'threadNumber',
        'utilization',
        'utilizationAt',
      ],
      posts: ['addActors', 'addOrphanGroups', 'letGo', 'release', 'setUtilization'],
      own: {
        slots,
        isPinned,
        isShared,
        get topologyVersion() {
          return topologyVersion();
        },
        // The count never falls, so a flood of dead letters need not cost a round trip each.
        countDeadLetter(limit) {
          const number = isLoggingDeadLetters ? relayed.call('countDeadLetter', limit) : 0;
          isLoggingDeadLetters = number > 0;
          return number;
        },
        setActiveAt(slot, time) {
          if (time - activeAt < ACTIVE_AT_SLACK_MS) return;
          activeAt = time;
          relayed.post('setActiveAt', slot, time);
        },
        setAwaiting(slot, awaiting) {
          if (awaiting !== wasAwaiting) relayed.post('setAwaiting', slot, awaiting);
          wasAwaiting = awaiting;
        },
      },
    });
  }
}
