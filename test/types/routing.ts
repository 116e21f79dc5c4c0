import { type ActorScope, type Ref, type ServiceKey, serviceKey } from 'corecast';
import { expectTypeOf } from 'vitest';
import { Counter, type Order } from './actors.js';

interface Adder {
  add(amount: number): number;
}

const ADDERS = serviceKey<Adder>('adders');

export function pools(scope: ActorScope) {
  expectTypeOf(scope.pool(Counter, { router: 'balancing', maxQueue: 8 })).toEqualTypeOf<Ref<Counter>>();
  // @ts-expect-error no such router
  scope.pool(Counter, { router: 'fastest' });
}

export function groups(scope: ActorScope, counter: Ref<Counter>, order: Ref<Order>) {
  expectTypeOf(scope.group([counter, counter], { router: 'broadcast' })).toEqualTypeOf<Ref<Counter>>();
  expectTypeOf(scope.group<Adder>([counter])).toEqualTypeOf<Ref<Adder>>();
  expectTypeOf(scope.group(ADDERS)).toEqualTypeOf<Ref<Adder>>();
  // @ts-expect-error only a pool balances
  scope.group([counter], { router: 'balancing' });
  // @ts-expect-error an order cannot add
  scope.group<Adder>([counter, order]);
  // @ts-expect-error a name is not a key
  scope.group('adders');
}

export function services({ receptionist }: ActorScope, counter: Ref<Counter>, order: Ref<Order>) {
  expectTypeOf(ADDERS).toEqualTypeOf<ServiceKey<Adder>>();
  expectTypeOf(receptionist.register(ADDERS, counter)).toEqualTypeOf<Promise<void>>();
  expectTypeOf(receptionist.find(ADDERS)).toEqualTypeOf<Promise<Ref<Adder>[]>>();
  receptionist.subscribe(ADDERS, (refs) => expectTypeOf(refs).toEqualTypeOf<Ref<Adder>[]>());
  // @ts-expect-error an order cannot add
  receptionist.register(ADDERS, order);
  // @ts-expect-error an order cannot add
  receptionist.deregister(ADDERS, order);
}

export function keysTravel(directory: Ref<{ follow(key: ServiceKey<Adder>): void }>) {
  directory.tell.follow(ADDERS);
  // @ts-expect-error the key of another service
  directory.tell.follow(serviceKey<Order>('orders'));
}

export function tasks(scope: ActorScope) {
  const paths = scope.tasks<typeof import('node:path')>(new URL('file:///paths.js'), { maxQueue: 8 });
  expectTypeOf(paths.ask.isAbsolute('/')).toEqualTypeOf<Promise<boolean>>();
  // @ts-expect-error wrong argument
  paths.ask.isAbsolute(1);
  // @ts-expect-error an export that is no function
  paths.ask.sep;
  // @ts-expect-error tasks have no router
  scope.tasks('file:///paths.js', { router: 'random' });
}
