import { inspect } from 'node:util';
import { Actor, type Ref, type SupervisorStrategy } from '@corecast/core';
import {
  type ActorCell,
  type ActorRef,
  type ActorSystemImpl,
  handleAnyMethod,
  SpawnRequest,
} from '@corecast/core/internal';
import type { Probe, Received } from './probe.js';
import { DEFAULT_WAIT_MS, type WaitHost, Waits } from './waits.js';

export interface Simulation extends WaitHost {
  readonly impl: ActorSystemImpl;
}

/** A probe is an actor under `/system`, so that it outlives the program's actors and no config for `/user` touches it. */
export class ProbeActor implements Probe {
  readonly ref: ActorRef;
  readonly #simulation: Simulation;
  readonly #messages: Received[] = [];
  /** For each watched actor that has stopped, the cause, by the actor's id. */
  readonly #terminated = new Map<string, unknown>();
  readonly #waits: Waits;

  constructor(simulation: Simulation, name: string, strategy?: SupervisorStrategy) {
    const { runtime, guardians } = simulation.impl;
    const probe = this;
    class Receiver extends Actor {
      protected override supervisorStrategy = strategy;

      record(method: string, args: unknown[]): unknown {
        return this.ctx.detach(probe.#record(method, args));
      }

      protected override onTerminated(ref: Ref, cause: unknown): void {
        probe.#terminated.set(ref.id, cause);
        probe.#waits.notify();
      }
    }
    handleAnyMethod(Receiver, (method) => {
      return function (this: Receiver, ...args) {
        return this.record(method, args);
      };
    });
    if (!guardians.system.canSpawn) throw simulation.scheduler.failure('The system has ended, and takes no new probe');
    this.#simulation = simulation;
    this.#waits = new Waits(simulation);
    this.ref = new SpawnRequest(runtime, guardians.system, name).createHere(Receiver);
  }

  async expect<Name extends string>(method?: Name, ms = DEFAULT_WAIT_MS): Promise<Received<unknown, Name>> {
    if (method !== undefined && typeof method !== 'string') throw new TypeError("expect takes a method's name first");
    const expected = method === undefined ? 'a message' : `${method}()`;
    const message = await this.#waits.until(ms, () => this.#messages.shift(), true);
    if (message === undefined) throw this.#failure(`${expected}, but none came within ${ms} ms`);
    if (method !== undefined && message.method !== method) throw this.#failure(`${expected}, but got ${show(message)}`);
    return message as Received<unknown, Name>;
  }

  async expectNone(ms = DEFAULT_WAIT_MS): Promise<void> {
    const message = await this.#waits.until(ms, () => this.#messages.shift(), false);
    if (message !== undefined) throw this.#failure(`no message for ${ms} ms, but got ${show(message)}`);
  }

  async expectTerminated(ref: Ref, ms = DEFAULT_WAIT_MS): Promise<unknown> {
    const { runtime } = this.#simulation.impl;
    const { address, id } = runtime.checkRef(ref, 'expectTerminated');
    const cell = runtime.directory.find(this.ref.address) as ActorCell | undefined;
    // A probe ends last, with its system.
    if (cell === undefined && !runtime.peers.isAlive(runtime.thread)) return this.#terminated.get(id);
    cell?.ensureDeathWatch().watch(address);
    if (await this.#waits.until(ms, () => this.#terminated.has(id) || undefined, true)) return this.#terminated.get(id);
    throw this.#failure(`${ref.path} to stop, but it did not within ${ms} ms`);
  }

  #record(method: string, args: unknown[]): Promise<unknown> {
    return new Promise((reply, reject) => {
      const answers = { reply: { value: reply }, reject: { value: reject } };
      this.#messages.push(Object.defineProperties({ method, args }, answers) as Received);
      this.#waits.notify();
    });
  }

  #failure(expectation: string): Error {
    return this.#simulation.scheduler.failure(`${this.ref.path} expected ${expectation}`);
  }
}

function show({ method, args }: Received): string {
  return `${method}(${args.map((arg) => inspect(arg, { breakLength: Infinity })).join(', ')})`;
}
