import {
  type ActorName,
  actorId,
  type Heartbeat,
  type Method,
  type RunningHandler,
  STARTING,
} from '@corecast/core/internal';

type Call = readonly [ActorName, Method];

/** Tracks the handlers that a simulated thread is running or awaiting. */
export class SimulatedHeartbeat implements Heartbeat {
  readonly #stack: Call[] = [];
  readonly #awaiting = new Map<number, Call>();
  #lastToken = 0;

  enter(actor: ActorName, method: Method): number {
    return this.#stack.push([actor, method]) - 1;
  }

  leave(depth: number): void {
    this.#stack.length = depth;
  }

  begin(actor: ActorName, method: Method): number {
    this.#awaiting.set(++this.#lastToken, [actor, method]);
    return this.#lastToken;
  }

  end(token: number): void {
    this.#awaiting.delete(token);
  }

  /** The handler on top of the stack, or else all those that await. */
  runningHandlers(): RunningHandler[] {
    const calls = this.#stack.length > 0 ? this.#stack.slice(-1) : [...this.#awaiting.values()];
    return calls.map(([{ creator, serial, path }, method]) => ({
      id: actorId(creator, serial),
      actor: path,
      method: method.name,
      starting: method === STARTING,
    }));
  }
}
