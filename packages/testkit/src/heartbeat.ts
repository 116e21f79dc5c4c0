import { type Address, type Beacon, type Method, type Sighting, STARTING } from '@corecast/core/seams';

type Call = readonly [Address, Method];

/** Tracks the handlers that a simulated thread is running or awaiting. */
export class SimulatedHeartbeat implements Beacon {
  readonly #stack: Call[] = [];
  readonly #awaiting = new Map<number, Call>();
  #lastToken = 0;

  enter(actor: Address, method: Method): number {
    return this.#stack.push([actor, method]) - 1;
  }

  leave(depth: number): void {
    this.#stack.length = depth;
  }

  begin(actor: Address, method: Method): number {
    this.#awaiting.set(++this.#lastToken, [actor, method]);
    return this.#lastToken;
  }

  end(token: number): void {
    this.#awaiting.delete(token);
  }

  /** The handler on top of the stack, or else all those that await. */
  sightings(): Sighting[] {
    const calls = this.#stack.length > 0 ? this.#stack.slice(-1) : [...this.#awaiting.values()];
    return calls.map(([{ id, path }, method]) => ({
      id,
      actor: path,
      method: method.name,
      starting: method === STARTING,
    }));
  }
}
