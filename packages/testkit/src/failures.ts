import { ThreadLostError } from '@corecast/core';
import { isWithin, messageOf } from '@corecast/core/internal';
import { type WaitHost, Waits } from './waits.js';

/** What an actor threw, so that its supervisor had to decide. */
export interface ActorFailure {
  /** The actor's path. */
  readonly actor: string;
  /** The method that threw, unless the actor failed to start or lost its thread. */
  readonly method: string | undefined;
  readonly error: unknown;
}

/** A crash loop can make thousands. */
const MAX_LISTED = 5;

/** The failures of a kit's actors that the test has not expected. */
export class Failures {
  readonly #host: WaitHost;
  readonly #waits: Waits;
  readonly #unexpected: ActorFailure[] = [];

  constructor(host: WaitHost) {
    this.#host = host;
    this.#waits = new Waits(host);
  }

  add(failure: ActorFailure): void {
    this.#unexpected.push(failure);
    this.#waits.notify();
  }

  /** Takes the oldest failure at or below the path, or of any actor. */
  async expect(path: string | undefined, ms: number): Promise<ActorFailure> {
    const take = (): ActorFailure | undefined => {
      const index = this.#unexpected.findIndex(({ actor }) => path === undefined || isWithin(actor, path));
      return index < 0 ? undefined : this.#unexpected.splice(index, 1)[0];
    };
    const failure = await this.#waits.until(ms, take, true);
    if (failure !== undefined) return failure;
    throw this.#host.scheduler.failure(
      `Expected ${path ?? 'an actor'} to fail, but there was no failure within ${ms} ms`,
    );
  }

  /** Each failure is thrown only once. */
  throwIfUnexpected(): void {
    const failures = this.#unexpected.splice(0).filter((failure) => !isThreadKill(failure));
    if (failures.length === 0) return;
    const listed = failures.slice(0, MAX_LISTED).map(describe);
    if (failures.length > MAX_LISTED) listed.push(`and ${failures.length - MAX_LISTED} more`);
    const count = failures.length === 1 ? 'a failure' : `${failures.length} failures`;
    throw this.#host.scheduler.failure(`The test did not expect ${count}: ${listed.join('; ')}`, {
      cause: failures[0]!.error,
    });
  }
}

/** A simulated thread dies only if the test kills it. */
function isThreadKill({ method, error }: ActorFailure): boolean {
  return method === undefined && error instanceof ThreadLostError;
}

function describe({ actor, method, error }: ActorFailure): string {
  // The error of a failed start names the actor itself.
  return method === undefined ? messageOf(error) : `${actor} failed in ${method}(): ${messageOf(error)}`;
}
