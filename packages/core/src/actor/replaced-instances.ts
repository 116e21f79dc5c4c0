import type { Message } from '../api/actor.js';
import { inEmptyContext } from '../base/async-context.js';
import type { Envelope } from '../protocol/envelope.js';
import type { Incarnation } from './incarnation.js';

interface Replaced {
  /** The steps that wait until it has room for another call. */
  readonly steps: Envelope[];
  /** Runs the hooks of the restart, once. */
  readonly end: () => Promise<void>;
}

/**
 * The instances of a routee that a restart has replaced while they had streams open. Those streams
 * belong to other callers than the one whose call failed, and may be read slowly. So the new instance starts at once, and the
 * old one handles nothing but their steps, until the last has ended. Only then does its `preRestart` run.
 */
export class ReplacedInstances {
  readonly #all = new Map<Incarnation, Replaced>();

  get size(): number {
    return this.#all.size;
  }

  add(instance: Incarnation, error: unknown, message: Message | undefined): void {
    const runHooks = async (): Promise<void> => {
      await instance.windDown();
      if (instance.status === 'started') await instance.preRestart(error, message);
      instance.end();
      this.#all.delete(instance);
    };
    let ended: Promise<void> | undefined;
    const end = (): Promise<void> => {
      // The last stream ends in the middle of a step, so the hooks wait for a stack and a context of their own.
      ended ??= inEmptyContext(() => Promise.resolve().then(runHooks));
      return ended;
    };
    const steps: Envelope[] = [];
    this.#all.set(instance, { steps, end });
    for (const { settled } of instance.pendingCalls ?? []) void settled.then(() => handleSteps(instance, steps));
    instance.finishStreams(end);
  }

  /** False means that the message is no step of one of their streams. */
  take(step: Envelope): boolean {
    const instance = step.self!.instance as Incarnation;
    const replaced = step.self!.stepOf && this.#all.get(instance);
    if (replaced === undefined) return false;
    replaced.steps.push(step);
    handleSteps(instance, replaced.steps);
    return true;
  }

  /** The actor is stopping, which ends the streams. */
  async endAll(): Promise<void> {
    await Promise.all(Array.from(this.#all.values(), ({ end }) => end()));
  }

  dropAll(): void {
    for (const instance of this.#all.keys()) instance.drop();
  }
}

function handleSteps(instance: Incarnation, steps: Envelope[]): void {
  while (steps.length > 0 && instance.hasRoom) {
    const step = steps.shift()!;
    if (step.status === 'queued') instance.handle(step);
    const call = instance.pendingCalls?.newest;
    if (call?.envelope === step) void call.settled.then(() => handleSteps(instance, steps));
  }
}
