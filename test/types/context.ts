import {
  Actor,
  type ActorScope,
  type ActorSystem,
  contextKey,
  currentCall,
  type Directive,
  type Message,
  oneForOne,
  type Ref,
  resource,
} from 'corecast';
import { expectTypeOf } from 'vitest';
import { Counter, Order } from './actors.js';

const cache = resource('file:///a.js', 'cache', {
  create: async (config) => new Map([['size', config.getNumber('size')]]),
  dispose: (value) => expectTypeOf(value).toEqualTypeOf<Map<string, number>>(),
});

export class Parent extends Actor<Parent> {
  // A child in a field, and methods with inferred types that use `self`, must not make the types circular.
  readonly #counter = this.ctx.spawn(Counter);

  protected override supervisorStrategy = oneForOne({
    decide(error, child) {
      expectTypeOf(error).toBeUnknown();
      expectTypeOf(child).toEqualTypeOf<Ref>();
      return 'resume';
    },
  });

  protected override async preRestart(error: unknown, message: Message | undefined) {
    await super.preRestart(error, message);
  }

  countDown(from: number) {
    if (from > 0) this.ctx.self.tell.countDown(from - 1);
    return from;
  }

  async context() {
    expectTypeOf(this.#counter).toEqualTypeOf<Ref<Counter>>();
    expectTypeOf(this.ctx.self.ask.countDown(1)).toEqualTypeOf<Promise<number>>();
    expectTypeOf(this.ctx.parent).toEqualTypeOf<Ref>();
    expectTypeOf(this.ctx.children).toEqualTypeOf<readonly Ref[]>();
    expectTypeOf(this.ctx.watch(this.#counter)).toEqualTypeOf<Ref<Counter>>();
    expectTypeOf(await this.ctx.use(cache)).toEqualTypeOf<Map<string, number>>();
    await this.ctx.stop();
    this.ctx.log.info('%d items', 2);
    this.ctx.log.error({ items: 2 }, 'text');
  }

  mistakes() {
    // @ts-expect-error wrong argument
    this.ctx.self.tell.countDown('one');
    // @ts-expect-error args are required
    this.ctx.spawn(Order);
    // @ts-expect-error not a resource
    this.ctx.use({ create: () => 1 });
    // @ts-expect-error not a promise
    this.ctx.detach(1);
  }
}

export class Untyped extends Actor {
  work() {
    expectTypeOf(this.ctx.self).toEqualTypeOf<Ref>();
  }
}

export function fromOutside(parent: Parent) {
  // @ts-expect-error protected
  parent.ctx;
  // @ts-expect-error protected
  parent.preStart();
}

export function strategies() {
  expectTypeOf<Directive>().toEqualTypeOf<'resume' | 'restart' | 'stop' | 'escalate'>();
  oneForOne({ maxRestarts: 3, within: 1000, backoff: { min: 10, max: 100 } });
  // @ts-expect-error no such directive
  oneForOne({ decide: () => 'retry' });
  // @ts-expect-error a decision cannot wait
  oneForOne({ decide: async () => 'stop' });
  // @ts-expect-error max is required
  oneForOne({ backoff: { min: 10 } });
}

export async function calls(scope: ActorScope, system: ActorSystem) {
  await using counter = scope.spawn(Counter);
  counter.with({ onProgress: (done: number) => done.toFixed() });
  scope.expose({}, { concurrency: 8 });
  system.expose({}, { concurrency: 8, onError: 'reject' });
  expectTypeOf(currentCall().signal).toEqualTypeOf<AbortSignal>();

  const requestId = contextKey<string>('requestId');
  expectTypeOf(requestId.run('r1', () => requestId.get())).toEqualTypeOf<string | undefined>();
  // @ts-expect-error the key holds text
  requestId.run(1, () => {});
}
