import { Actor, type ActorSystem, type Ref } from 'corecast';
import { expectTypeOf } from 'vitest';
import type { Counter } from './actors.js';

export class Feed extends Actor<Feed> {
  async *lines(count: number): AsyncGenerator<string> {
    yield String(count);
  }

  retry(attempt: number): boolean {
    return attempt < 3;
  }

  overlays(): void {
    this.ctx.become({ lines: 'stash', overlays: 'reject', retry: async (attempt) => attempt < 1 });
    this.ctx.become({});
    // @ts-expect-error no such method
    this.ctx.become({ retyr: 'stash' });
    // @ts-expect-error not a handler, 'stash' or 'reject'
    this.ctx.become({ retry: 'drop' });
    // @ts-expect-error a replacement gives the method's reply
    this.ctx.become({ retry: () => 'no' });
  }

  later(): void {
    expectTypeOf(this.ctx.timers.once('key', 10).retry).toEqualTypeOf<(attempt: number) => void>();
    this.ctx.pipe(Promise.resolve(1), (value) => expectTypeOf(value).toEqualTypeOf<number>());
    // @ts-expect-error wrong argument
    this.ctx.timers.every('key', 10).retry('one');
  }
}

export function pushAndStream({ push, stream }: Ref<Feed>) {
  expectTypeOf(push.retry).toEqualTypeOf<(attempt: number) => Promise<void>>();
  expectTypeOf(stream.lines(1)).toEqualTypeOf<AsyncGenerator<string, void, undefined>>();
  // @ts-expect-error not a generator
  stream.retry(1);
}

export function groupsAndTasks(system: ActorSystem, counter: Ref<Counter>) {
  expectTypeOf(system.group([counter, counter])).toEqualTypeOf<Ref<Counter>>();
  const tasks = system.tasks<{ version: string; square(value: number): number }>('file:///a.js');
  expectTypeOf(tasks.ask).toEqualTypeOf<{ readonly square: (value: number) => Promise<number> }>();
  // @ts-expect-error only a pool has a queue to balance from
  system.group([counter], { router: 'balancing' });
}
