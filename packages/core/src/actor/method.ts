/** A message's name, with the number that stands for it in this thread's frames. */
export interface Method {
  readonly id: number;
  readonly name: string;
}

/** The id of every name past `MAX_NUMBERED`. Such a name is spelt out each time it is sent. */
export const UNNUMBERED = 0;

/** Stop, but only after the messages ahead of this one. */
export const STOP_IN_TURN: Method = { id: 1, name: 'stop' };
/** Answer once started. */
export const READY: Method = { id: 2, name: 'ready' };
/** Answer with the child of the given name. */
export const FIND_CHILD: Method = { id: 3, name: 'resolve' };
/** No child can have this name. An actor answers `FIND_CHILD` for it with true, for as long as its cell exists. */
export const SELF = '.';
/** To a thread: answer once no orphan below the given path is left on it. */
export const AWAIT_ORPHANS: Method = { id: 4, name: 'awaitOrphans' };
/** A watched actor has stopped. */
export const TERMINATED: Method = { id: 5, name: 'onTerminated' };
// These only label what a thread is running.
export const STARTING: Method = { id: 6, name: 'preStart' };
export const PRE_RESTART: Method = { id: 7, name: 'preRestart' };
export const POST_STOP: Method = { id: 8, name: 'postStop' };
export const DECIDING: Method = { id: 9, name: 'decide' };
export const RECEIVE_TIMEOUT: Method = { id: 10, name: 'onReceiveTimeout' };
/** Answer when the messages ahead of this one have been handled. */
export const FLUSH: Method = { id: 11, name: 'stop' };
/** To a module's tasks: answer once none is left. No function can have this name. */
export const AWAIT_TASKS: Method = { id: 12, name: '(drain)' };
/** To an entity: stop the activation, if there is one, and then answer. */
export const PASSIVATE: Method = { id: 13, name: 'stop' };
/** To a thread: answer once its entities have stopped. */
export const STOP_ENTITIES: Method = { id: 14, name: 'stop' };
/** To a thread: answer with the paths of the program's entities that are live on it. */
export const LIST_ENTITIES: Method = { id: 15, name: '(list)' };
/** To a thread: answer once the actors that can run have had a turn. */
export const AWAIT_TURNS: Method = { id: 16, name: '(turns)' };
/** To a thread: of the actors given as creator, serial, creator and so on, answer with the indexes of those not on it. */
export const FIND_ABSENT: Method = { id: 17, name: '(absent)' };

/** These have the same id on every thread, and no name that a program can write leads to them. */
export const SYSTEM_METHODS: readonly Method[] = [
  STOP_IN_TURN,
  READY,
  FIND_CHILD,
  AWAIT_ORPHANS,
  TERMINATED,
  STARTING,
  PRE_RESTART,
  POST_STOP,
  DECIDING,
  RECEIVE_TIMEOUT,
  FLUSH,
  AWAIT_TASKS,
  PASSIVATE,
  STOP_ENTITIES,
  LIST_ENTITIES,
  AWAIT_TURNS,
  FIND_ABSENT,
];

export function isSystemMethod({ id }: Method): boolean {
  return id !== UNNUMBERED && id <= SYSTEM_METHODS.length;
}

/** Far more than a program declares. It bounds the tables when names come from outside, as in `ref.ask[input]`. */
const MAX_NUMBERED = 10_000;

export const METHOD_IDS = SYSTEM_METHODS.length + 1 + MAX_NUMBERED;

const numbered = new Map<string, Method>();

export function methodNamed(name: string): Method {
  let method = numbered.get(name);
  if (method === undefined) {
    if (numbered.size >= MAX_NUMBERED) return { id: UNNUMBERED, name };
    method = { id: SYSTEM_METHODS.length + 1 + numbered.size, name };
    numbered.set(name, method);
  }
  return method;
}
