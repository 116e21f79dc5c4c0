/** The name of a message. Each thread has one object for each name, so methods are compared by identity. */
export interface Method {
  /** The number that stands for the method in this thread's frames and tables. */
  readonly id: number;
  readonly name: string;
  /** Identifies the method on every thread. No name that a program writes gives the key of a system method. */
  readonly key: string;
  /** Whether it is a request of corecast's own, which no mailbox drops and no dead letter reports. */
  readonly isSystem: boolean;
}

/** The id of every method past the limit. Its key is sent with each message. */
export const UNNUMBERED = 0;

/** Far more than a program declares. It bounds the tables when names come from outside, as in `ref.ask[input]`. */
export const MAX_METHODS = 10_000;

const byKey = new Map<string, Method>();
/** The program's methods. Looking one up here spares building its key. */
const byName = new Map<string, Method>();

function define(key: string, name: string, isSystem: boolean): Method {
  if (byKey.size >= MAX_METHODS) return { id: UNNUMBERED, name, key, isSystem };
  const method = { id: byKey.size + 1, name, key, isSystem };
  byKey.set(key, method);
  if (!isSystem) byName.set(name, method);
  return method;
}

export function methodNamed(name: string): Method {
  return byName.get(name) ?? define(`.${name}`, name, false);
}

export function methodWithKey(key: string): Method {
  return byKey.get(key) ?? define(key, key.slice(1), false);
}

/**
 * Defines a system method. Call it at the top of a module, so that every thread has it.
 * @param name what errors and stats call it
 */
export function systemMethod(key: string, name = `(${key})`): Method {
  return define(`!${key}`, name, true);
}

/** Stops the actor once it has handled the messages ahead of this one. */
export const STOP_IN_TURN = systemMethod('stopInTurn', 'stop');
/** Is answered once the actor has handled the messages ahead of this one. */
export const FLUSH = systemMethod('flush', 'stop');
/** Is answered once the actor has started. */
export const READY = systemMethod('ready', 'ready');
/** Is answered on arrival, with the child of the given name or with undefined. */
export const FIND_CHILD = systemMethod('findChild', 'resolve');
/** Is answered on arrival, with true, for as long as the actor has a cell. */
export const PING = systemMethod('ping', 'resolve');
/** Tells a watcher that an actor has stopped. */
export const TERMINATED = systemMethod('terminated', 'onTerminated');
export const RECEIVE_TIMEOUT = systemMethod('receiveTimeout', 'onReceiveTimeout');

// Requests to a thread.

/** Is answered once no orphan below the given path is left on the thread. */
export const AWAIT_ORPHANS = systemMethod('awaitOrphans', 'awaitOrphans');
/** Is answered once each actor that can run has had a turn. */
export const AWAIT_TURNS = systemMethod('turns');

// These are never sent. They name the hook that a thread is running.

export const STARTING = systemMethod('starting', 'preStart');
export const PRE_RESTART = systemMethod('preRestart', 'preRestart');
export const POST_STOP = systemMethod('postStop', 'postStop');
export const DECIDING = systemMethod('deciding', 'decide');
