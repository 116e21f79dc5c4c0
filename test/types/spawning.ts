import { Actor, type ActorSystem, actorAt, type Ref } from 'corecast';
import { expectTypeOf } from 'vitest';
import { Counter, Order } from './actors.js';

export function refsFollowTheClass(system: ActorSystem) {
  expectTypeOf(system.spawn(Counter)).toEqualTypeOf<Ref<Counter>>();
  expectTypeOf(system.pool(Counter, { size: 2, router: 'round-robin' })).toEqualTypeOf<Ref<Counter>>();
  expectTypeOf(system.spawn(actorAt<typeof Counter>('file:///a.js', 'Counter'))).toEqualTypeOf<Ref<Counter>>();
  expectTypeOf(system.resolve<Counter>('/user/a')).toEqualTypeOf<Promise<Ref<Counter> | undefined>>();
  expectTypeOf(system.resolve('/user/a')).toEqualTypeOf<Promise<Ref | undefined>>();
}

export function argsFollowTheConstructor(system: ActorSystem, counter: Ref<Counter>, order: Ref<Order>) {
  expectTypeOf(system.spawn(Order, { args: ['a', counter] })).toEqualTypeOf<Ref<Order>>();
  system.spawn(Order, { args: ['a', counter, [{ sku: 'a', quantity: 1 }]] });
  system.pool(Order, { args: ['a', counter] as const });
  // @ts-expect-error args are required
  system.spawn(Order);
  // @ts-expect-error args are required
  system.pool(Order, { size: 2 });
  // @ts-expect-error args are required
  system.spawn(actorAt<typeof Order>('file:///a.js', 'Order'), { name: 'a' });
  // @ts-expect-error too few
  system.spawn(Order, { args: ['a'] });
  // @ts-expect-error wrong type
  system.spawn(Order, { args: [1, counter] });
  // @ts-expect-error a ref of another actor
  system.spawn(Order, { args: ['a', order] });
  // @ts-expect-error the constructor takes none
  system.spawn(Counter, { args: [1] });
}

declare class Caller extends Actor {
  constructor(callback: () => void);
}

export function wrongSpawns(system: ActorSystem, counter: Ref<Counter>) {
  system.spawn(Counter, { name: undefined, dispatcher: 'main', near: counter });
  // @ts-expect-error a function in args
  system.spawn(Caller, { args: [() => {}] });
  // @ts-expect-error an instance
  system.spawn(new Counter());
  // @ts-expect-error an abstract class
  system.spawn(Actor);
  // @ts-expect-error no such option
  system.spawn(Counter, { dispacher: 'main' });
  // @ts-expect-error an option of pools
  system.spawn(Counter, { size: 2 });
  // @ts-expect-error no such router
  system.pool(Counter, { router: 'fastest' });
  // @ts-expect-error a path is not a ref
  system.stop('/user/a');
}

export function exposedObjects(system: ActorSystem) {
  const ref = system.expose({ size: 1, send: async (text: string) => text.length });
  expectTypeOf(ref.ask).toEqualTypeOf<{ readonly send: (text: string) => Promise<number> }>();
  // @ts-expect-error not an object
  system.expose('text');
}
