/**
 * Estimates, on the main thread, how long each method has kept threads busy.
 *
 * A sample's own time is exact, and so is the number of messages that a class has handled. The messages between the samples
 * are taken to be like the latest samples that stood for any. So a backlog counts while it is worked off, although few of
 * its messages are samples, and a rare slow call is never multiplied by a flood of quick ones.
 *
 * Timing adds to a very short handler, and that error is multiplied. So a thread's estimates are cut to its busy time.
 */

import type { ThreadMeters } from './meters.js';
import { MAX_METHODS_NAMED, type MethodSamples, OTHER_METHODS } from './method-meters.js';
import type { MethodStats } from './stats.js';

/** A message is counted when it begins, and a sample's time when it ends. So estimates and busy time may be this far apart. */
const MIN_TOLERANCE_MS = 1000;

/** What has been accounted for of one thread. */
interface Account {
  samples: readonly MethodSamples[];
  readonly unsampledByClass: Map<string, number>;
  busyMs: number;
  /** The busy time that no method explains. */
  spareMs: number;
  /** It grows to twice the time of the thread's longest handlers. */
  toleranceMs: number;
}

/** A method's share of a class's unsampled messages, and the time that it adds to the mean of those. */
interface Share {
  readonly method: string;
  readonly messages: number;
  readonly busyMs: number;
}

type Total = { -readonly [Key in keyof MethodStats]: MethodStats[Key] };

export class BusyEstimator {
  readonly #accounts = new WeakMap<ThreadMeters, Account>();
  /** All threads share these, since one that serves a pool may get no sample at all. */
  readonly #sharesByClass = new Map<string, readonly Share[]>();
  readonly #totals = new Map<string, Total>();
  readonly #listedName: (className: string) => string;

  /** @param listedName gives the name under which a class is counted */
  constructor(listedName: (className: string) => string) {
    this.#listedName = listedName;
  }

  get methods(): MethodStats[] {
    return Array.from(this.#totals.values(), (total) => ({ ...total })).sort((a, b) => b.busyMs - a.busyMs);
  }

  /** Adds what the thread has done since the last call. @param busyMs 0 where a runtime does not measure it */
  update(meters: ThreadMeters, busyMs: number): void {
    const account = this.#accounts.get(meters) ?? {
      samples: [],
      unsampledByClass: new Map(),
      busyMs: 0,
      spareMs: 0,
      toleranceMs: MIN_TOLERANCE_MS,
    };
    this.#accounts.set(meters, account);
    // The counts are read first, so that a sample that begins meanwhile is not taken for an unsampled message.
    const counts = meters.classes.map(({ className, messages }) => ({ className, messages }));
    const samples = meters.methods.read();
    account.spareMs = Math.min(account.spareMs, account.toleranceMs) + busyMs - account.busyMs;
    account.busyMs = busyMs;

    const estimates = counts.flatMap(({ className, messages }) => {
      const own = [...samples.entries()].filter(([, each]) => each.className === className);
      const added = own.map(([index, each]) => since(account.samples[index], each));
      for (const { method, samples, sampledMs } of added) this.#add(className, method, samples, sampledMs);
      account.spareMs -= sum(added, (each) => each.sampledMs);
      const shares = this.#shares(
        className,
        added,
        own.map(([, each]) => each),
      );
      account.toleranceMs = Math.max(account.toleranceMs, 2 * sum(shares, (each) => each.busyMs));
      const accounted = account.unsampledByClass.get(className) ?? 0;
      const unsampled = messages - sum(own, ([, each]) => each.begun) - accounted;
      if (unsampled <= 0 || shares.length === 0) return [];
      account.unsampledByClass.set(className, accounted + unsampled);
      return shares.map((share) => ({ className, share, unsampled }));
    });
    account.samples = samples;

    const estimatedMs = sum(estimates, ({ share, unsampled }) => share.busyMs * unsampled);
    const allowedMs =
      busyMs === 0 ? estimatedMs : Math.max(0, Math.min(estimatedMs, account.spareMs + account.toleranceMs));
    account.spareMs = Math.max(-account.toleranceMs, account.spareMs - allowedMs);
    for (const { className, share, unsampled } of estimates) {
      const ms = allowedMs && (share.busyMs * unsampled * allowedMs) / estimatedMs;
      this.#add(className, share.method, share.messages * unsampled, ms);
    }
  }

  #shares(name: string, added: readonly MethodSamples[], all: readonly MethodSamples[]): readonly Share[] {
    const className = this.#listedName(name);
    const represented = sum(added, (each) => each.represented);
    if (represented > 0) {
      const shares = added.map((each) => shareOf(each.method, each.represented, each.representedMs, represented));
      this.#sharesByClass.set(className, shares);
    }
    // A map's batch is sent as one message and handled as many, so its sample may seem to stand for no other.
    const samples = sum(all, (each) => each.samples);
    return (
      this.#sharesByClass.get(className) ??
      (samples === 0 ? [] : all.map((each) => shareOf(each.method, each.samples, each.sampledMs, samples)))
    );
  }

  #add(name: string, method: string, messages: number, busyMs: number): void {
    const className = this.#listedName(name);
    const key = `${className}\n${method}`;
    if (!this.#totals.has(key) && this.#totals.size >= MAX_METHODS_NAMED && method !== OTHER_METHODS) {
      this.#add(className, OTHER_METHODS, messages, busyMs);
      return;
    }
    const total = this.#totals.get(key) ?? { className, method, messages: 0, busyMs: 0 };
    total.messages += messages;
    total.busyMs += busyMs;
    this.#totals.set(key, total);
  }
}

function since(before: MethodSamples | undefined, now: MethodSamples): MethodSamples {
  if (before === undefined) return now;
  return {
    ...now,
    samples: now.samples - before.samples,
    sampledMs: now.sampledMs - before.sampledMs,
    represented: now.represented - before.represented,
    representedMs: now.representedMs - before.representedMs,
  };
}

function shareOf(method: string, messages: number, ms: number, allMessages: number): Share {
  return { method, messages: messages / allMessages, busyMs: ms / allMessages };
}

function sum<T>(items: readonly T[], of: (item: T) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}
