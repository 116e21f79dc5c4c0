import { Actor, type ActorSystem, type ClassStats, type Histogram, type Ref, type SystemStats } from 'corecast';
import type { Probe, Replay, Step, TestKit } from 'corecast/testkit';
import { expectTypeOf } from 'vitest';

class Importer extends Actor {
  readonly #shop: string;

  constructor(shop: string) {
    super();
    this.#shop = shop;
  }

  add(row: number) {
    return `${this.#shop} ${row}`;
  }
}

class Money {
  readonly cents = 0n;
  private constructor() {}
}

export async function stats(system: ActorSystem) {
  const stats = await system.stats();
  expectTypeOf(stats).toEqualTypeOf<SystemStats>();
  expectTypeOf(stats.classes).toEqualTypeOf<readonly ClassStats[]>();
  expectTypeOf(stats.classes[0]!.waiting).toEqualTypeOf<Histogram>();
  expectTypeOf(stats.threads[0]!.blocked?.handlers[0]?.actor).toEqualTypeOf<string | undefined>();
  expectTypeOf(stats.conversations[0]!.sender).toEqualTypeOf<string | undefined>();
  expectTypeOf(stats.mailboxes[0]!.state).toEqualTypeOf<string>();
  // @ts-expect-error a thread may not be blocked
  stats.threads[0]!.blocked.ms;
  // @ts-expect-error stats are read-only
  stats.mailboxes.pop();
}

export async function replaying(kit: TestKit) {
  const replay = await kit.replay(Importer, new URL('file:///a.recording'), { classes: [Money, RangeError] });
  expectTypeOf(replay).toEqualTypeOf<Replay<Importer>>();
  expectTypeOf(replay.ref).toEqualTypeOf<Ref<Importer>>();
  expectTypeOf(await replay.ref.ask.add(1)).toEqualTypeOf<string>();
  expectTypeOf(await replay.step()).toEqualTypeOf<Step | undefined>();
  expectTypeOf(replay.probe<Importer>('/user/other')).toEqualTypeOf<Probe<Importer>>();
  for await (const step of replay) expectTypeOf(step.args).toEqualTypeOf<readonly unknown[]>();
  // @ts-expect-error the recording has the arguments
  kit.replay(Importer, 'a.recording', { args: ['shop'] });
  // @ts-expect-error a class, and not its name
  kit.replay(Importer, 'a.recording', { classes: ['Money'] });
  // @ts-expect-error the file is needed
  kit.replay(Importer);
}
