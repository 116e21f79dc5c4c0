import { type ActorScope, type MapOptions, type Ref, type ServiceKey, serviceKey } from 'corecast';
import { expectTypeOf } from 'vitest';
import { Counter, type Order } from './actors.js';

interface Adder {
  add(amount: number): number;
}

const ADDERS = serviceKey<Adder>('adders');

export function pools(scope: ActorScope) {
  expectTypeOf(scope.pool(Counter, { router: 'balancing', maxQueue: 8 })).toEqualTypeOf<Ref<Counter>>();
  expectTypeOf(scope.pool(Counter, { size: { min: 0, max: 8, idle: 1000 } })).toEqualTypeOf<Ref<Counter>>();
  scope.pool(Counter, { size: {} });
  // @ts-expect-error the time is in milliseconds
  scope.pool(Counter, { size: { idle: '1s' } });
  // @ts-expect-error no such bound
  scope.pool(Counter, { size: { upper: 8 } });
  // @ts-expect-error no such router
  scope.pool(Counter, { router: 'fastest' });
}

interface Jobs {
  parse(text: string, radix?: number): number;
  scale(value: number, factor: number): Promise<number>;
}

export function poolsOfFunctions(scope: ActorScope, url: URL) {
  expectTypeOf(scope.pool<Jobs>(url, { size: 2, onError: 'restart' })).toEqualTypeOf<Ref<Jobs>>();
  expectTypeOf(scope.pool<Jobs>(url, { size: { max: 2 } })).toEqualTypeOf<Ref<Jobs>>();
  // @ts-expect-error functions have no constructor
  scope.pool<Jobs>(url, { args: [1] });
}

export function maps({ map }: Ref<Jobs>, options: MapOptions, settle: boolean) {
  const numbers = map.parse(['1'], { ordered: false });
  expectTypeOf(numbers).toEqualTypeOf<AsyncGenerator<number, void, undefined>>();
  expectTypeOf(map.scale(numbers, { args: [2], settle: true })).toEqualTypeOf<
    AsyncGenerator<PromiseSettledResult<number>, void, undefined>
  >();
  expectTypeOf(map.parse(['1'], options)).toEqualTypeOf<typeof numbers>();
  expectTypeOf(map.parse(['1'], { settle })).toEqualTypeOf<
    AsyncGenerator<number | PromiseSettledResult<number>, void, undefined>
  >();
  // @ts-expect-error the inputs are not text
  map.parse([1]);
  // @ts-expect-error the factor is missing
  map.scale([1]);
  // @ts-expect-error the radix is not a number
  map.parse(['1'], { args: ['2'] });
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
