import type { ActorSource } from '../protocol/props.js';

/** Below this much work for each message that an actor sends, a crossing between threads is a large part of its cost. */
const PASSING_MS = 0.0015;
/** About what a send to another thread adds to a step, and what one adds that has to wake that thread. */
const CROSSING_MS = 0.001;
const WAKE_UP_MS = 0.04;
/** One sample counts for at most this, so that a pause of the garbage collector does not outweigh all the others. */
const LONGEST_SAMPLE_MS = 0.2;
/** How much of the sums each sample keeps, so that they cover about the last 256. */
const DECAY = 255 / 256;
/** With fewer sampled messages than this, a class is not judged. A guess. */
const MIN_SENT = 16;
/** Actors that pass messages on send about one for each that they get. Those that mostly answer or listen send few. */
const MIN_SENT_PER_STEP = 0.4;

/** What an actor and its parent send each other for its start and its stop. */
export const LIFECYCLE_MESSAGES = 3;

/** A step's time without what its placement has cost. Otherwise actors that were once spread would always seem to compute. */
export function workMs(ms: number, crossings: number, wakeUps: number): number {
  return Math.max(0, ms - crossings * CROSSING_MS - wakeUps * WAKE_UP_MS);
}

interface Profile {
  steps: number;
  ms: number;
  sent: number;
  /** The part of `sent` that shows what the actors are for. */
  sentAtWork: number;
}

/** What this thread has seen the actors of each class do, from a sample of their steps. */
export class ClassProfiles {
  /** By the class's key. A class that has none stays on its thread anyway. */
  readonly #profiles = new Map<ActorSource, Profile>();

  /**
   * @param ms Infinity if the handler has gone on to await, since its further work cannot be seen
   * @param sent the messages that the step sent, with `LIFECYCLE_MESSAGES` for each actor that it spawned or started
   * @param onlyStarted whether the step has started an actor that lives on, and whose work is therefore yet to come
   */
  record(source: ActorSource, ms: number, sent: number, onlyStarted = false): void {
    if (typeof source !== 'string') return;
    if (!this.#profiles.has(source)) this.#profiles.set(source, { steps: 0, ms: 0, sent: 0, sentAtWork: 0 });
    const profile = this.#profiles.get(source)!;
    profile.steps = profile.steps * DECAY + 1;
    profile.ms = profile.ms * DECAY + Math.min(ms, LONGEST_SAMPLE_MS);
    profile.sent = profile.sent * DECAY + sent;
    profile.sentAtWork = profile.sentAtWork * DECAY + (onlyStarted ? 0 : sent);
  }

  /** Whether the actors of the class do little but send messages to other actors. */
  onlyPassesMessages(source: ActorSource): boolean {
    const profile = this.#profiles.get(source);
    if (profile === undefined) return false;
    const { steps, ms, sent, sentAtWork } = profile;
    return sentAtWork >= Math.max(MIN_SENT, steps * MIN_SENT_PER_STEP) && ms < sent * PASSING_MS;
  }
}
