/**
 * How a thread reaches what all threads of its system share. A thread of the system's own process opens a view of the
 * buffer. One in a child process cannot, so its relay opens the view, and the thread calls that (`node/process/relay.ts`).
 */
import type { Doorbells } from '@corecast/wire';
import type { Clock } from '../base/clock.js';
import type { ThreadLoad } from '../dispatch/thread-load.js';
import type { ThreadTable } from '../dispatch/thread-table.js';
import type { ThreadId } from '../protocol/address.js';

/** The thread that has the memory: the one that uses it, or its relay. */
export interface SharingThread {
  readonly thread: ThreadId;
  readonly slot: number;
  readonly table: ThreadTable;
  readonly doorbells: Doorbells;
  readonly load: ThreadLoad;
  readonly clock: Clock;
  /** It first reads the topology events, so it must not be called in the middle of a frame. */
  isAlive(thread: ThreadId): boolean;
}

type ArgsOf<Member> = Member extends (...args: infer Args) => unknown ? Args : [];
type ResultOf<Member> = Member extends (...args: never[]) => infer Result ? Result : Member;
type Access<T> = <Key extends keyof T & string>(key: Key, ...args: ArgsOf<T[Key]>) => ResultOf<T[Key]>;

/**
 * An object on the relay, which keeps that until this is collected. Arguments and results are plain values, and each access
 * follows all that was sent before it.
 */
export interface Relayed<T> {
  /** Waits for the result. */
  readonly call: Access<T>;
  /** Like `call`, for what changes nothing. The result serves again until anything is sent or arrives, for a millisecond at most. */
  readonly read: Access<T>;
  /** Does not wait. */
  post<Key extends keyof T & string>(key: Key, ...args: ArgsOf<T[Key]>): void;
  /** Changes whenever the thread's alarm is raised. */
  readonly alarms: number;
}

/** One kind of shared object. `system/shared-types.ts` lists them all. */
export interface SharedType<View, Served = View, Args extends unknown[] = [], Init extends unknown[] = []> {
  readonly id: string;
  create?(...init: Init): SharedArrayBuffer;
  open(thread: SharingThread, buffer: SharedArrayBuffer, ...args: Args): View;
  /** What the relay opens, if not the view. */
  serve?(thread: SharingThread, buffer: SharedArrayBuffer, ...args: Args): Served;
  /** The view for a thread in a child process. */
  connect(relayed: Relayed<Served>, clock: Clock): View;
}

/** As the relay sees it, which passes arguments and results on unread. */
export type AnySharedType = Omit<SharedType<object, object, never, never>, 'connect'>;

export interface SharedMemory {
  create<Init extends unknown[]>(
    type: Pick<SharedType<never, never, [], Init>, 'id' | 'create'>,
    ...init: Init
  ): SharedArrayBuffer;
  open<View, Served, Args extends unknown[]>(
    type: Omit<SharedType<View, Served, Args>, 'create'>,
    buffer: SharedArrayBuffer,
    ...args: Args
  ): View;
}

/** For a thread that has the memory itself. */
export function directMemory(thread: SharingThread): SharedMemory {
  return {
    create: (type, ...init) => type.create!(...init),
    open: (type, buffer, ...args) => type.open(thread, buffer, ...args),
  };
}

interface Forwarding<T> {
  /** The methods that are read, as all getters are, and those that are posted. Any other is called. */
  readonly reads?: readonly (keyof T)[];
  readonly posts?: readonly (keyof T)[];
  /** The members that are not passed on as they are. */
  readonly own?: Partial<T>;
}

/** An object with the methods and getters of the class, which passes each to the relay. */
export function forwardTo<T extends object>(
  relayed: Relayed<T>,
  type: { readonly prototype: T },
  { reads = [], posts = [], own = {} }: Forwarding<T> = {},
): T {
  const members: PropertyDescriptorMap = {};
  for (let each = type.prototype; each !== Object.prototype; each = Object.getPrototypeOf(each)) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(each))) {
      const key = name as keyof T & string;
      const access = get || reads.includes(key) ? 'read' : posts.includes(key) ? 'post' : 'call';
      const forward = (...args: unknown[]): unknown => Reflect.apply(relayed[access], relayed, [key, ...args]);
      members[key] ??= get ? { get: forward } : { value: forward };
    }
  }
  return Object.defineProperties({} as T, { ...members, ...Object.getOwnPropertyDescriptors(own) });
}
