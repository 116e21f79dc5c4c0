import { type Address, type Beacon, type Method, type Sighting, STARTING } from '@corecast/core/seams';

type Work = readonly [Address, Method];

/** What a simulated thread is running. */
export class SimulatedBeacon implements Beacon {
  readonly #stack: Work[] = [];
  readonly #awaiting = new Map<number, Work>();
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

  /** The code on the stack; or, if there is none, the work that awaits. */
  sightings(): Sighting[] {
    const works = this.#stack.length > 0 ? this.#stack.slice(-1) : [...this.#awaiting.values()];
    return works.map(([{ id, path }, method]) => ({
      id,
      actor: path,
      method: method.name,
      starting: method === STARTING,
    }));
  }
}
