import { ActorSystem, type AskTimeoutError, type DeadLetter, type Ref, Rejection, type ThreadLost } from 'corecast';
import { parseString } from 'corecast/hocon';
import { expectTypeOf } from 'vitest';

declare module 'corecast' {
  interface Topics {
    priceChanged: { sku: string; cents: number };
  }
}

export async function starting() {
  await using system = await ActorSystem.start();
  expectTypeOf(system).toEqualTypeOf<ActorSystem>();
  for (const config of ['a.conf', new URL('file:///a.conf'), parseString(''), { corecast: { cores: 2 } }, undefined]) {
    await ActorSystem.start({ config, logger: console });
  }
  // @ts-expect-error the constructor is private
  new ActorSystem();
  // @ts-expect-error a logger needs four levels
  ActorSystem.start({ logger: { info() {} } });
}

export function ending(system: ActorSystem) {
  expectTypeOf(system.terminate({ timeout: 10 })).toEqualTypeOf<Promise<void>>();
  expectTypeOf(system.onShutdown('service-unbind', async () => 1)).toEqualTypeOf<() => void>();
  // @ts-expect-error no such phase
  system.onShutdown('unbind', () => {});
}

export function events({ events }: ActorSystem) {
  events.subscribe('deadLetter', (event) => expectTypeOf(event).toEqualTypeOf<DeadLetter>());
  events.subscribe('threadLost', (event) => expectTypeOf(event).toEqualTypeOf<ThreadLost>());
  events.subscribe('failure', ({ actor }) => expectTypeOf(actor).toEqualTypeOf<Ref>());
  events.subscribe('undeclared', (event) => expectTypeOf(event).toBeUnknown());
  events.subscribe('priceChanged', ({ cents }) => expectTypeOf(cents).toEqualTypeOf<number>());
  events.publish('priceChanged', { sku: 'a', cents: 1 });
  // @ts-expect-error not what the topic was declared with
  events.publish('priceChanged', { sku: 'a' });
}

export function errors(timeout: AskTimeoutError) {
  const rejection = new Rejection('no funds', { code: 'NO_FUNDS', details: { missing: 5 } });
  expectTypeOf(rejection.details).toEqualTypeOf<{ missing: number } | undefined>();
  timeout satisfies Error & { code: string };
}
