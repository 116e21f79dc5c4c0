import type { Ref } from 'corecast';
import { expectTypeOf } from 'vitest';
import type { Counter, OpenHooks } from './actors.js';

export function argumentsAndReplies({ tell, ask }: Ref<Counter>) {
  expectTypeOf(tell.add).toEqualTypeOf<(amount: number) => void>();
  expectTypeOf(tell.describe).toEqualTypeOf<(prefix: string, digits?: number) => void>();
  expectTypeOf(ask.add).toEqualTypeOf<(amount: number) => Promise<number>>();
  expectTypeOf(ask.reset).toEqualTypeOf<() => Promise<void>>();
  expectTypeOf(ask.describe).toEqualTypeOf<(prefix: string, digits?: number) => Promise<string>>();
  expectTypeOf(ask.sum).toEqualTypeOf<(...amounts: number[]) => Promise<number>>();
  expectTypeOf(ask.later()).toEqualTypeOf<Promise<boolean>>();
  expectTypeOf(ask.muchLater()).toEqualTypeOf<Promise<Date>>();
  expectTypeOf(ask.me()).toEqualTypeOf<Promise<Ref<Counter>>>();
}

export function wrongCalls(counter: Ref<Counter>, untyped: Ref) {
  // @ts-expect-error no such method
  counter.tell.subtract(1);
  // @ts-expect-error no such method
  counter.ask.subtract(1);
  // @ts-expect-error a method needs a verb
  counter.add(1);
  // @ts-expect-error wrong argument
  counter.tell.add('one');
  // @ts-expect-error wrong argument
  counter.ask.sum(1, 'two');
  // @ts-expect-error too few arguments
  counter.ask.add();
  // @ts-expect-error too many arguments
  counter.tell.add(1, 2);
  // @ts-expect-error a ref of no known type has no messages
  untyped.tell.add(1);
}

export function onlyPublicMethodsAreMessages(counter: Ref<Counter>, open: Ref<OpenHooks>) {
  type Messages = 'add' | 'reset' | 'describe' | 'sum' | 'later' | 'muchLater' | 'me';
  expectTypeOf<keyof typeof counter.tell>().toEqualTypeOf<Messages>();
  expectTypeOf<keyof typeof counter.ask>().toEqualTypeOf<Messages>();
  expectTypeOf<keyof typeof open.ask>().toEqualTypeOf<'work'>();
  expectTypeOf<keyof Ref<{ then(): void; [Symbol.dispose](): void; work(): void }>['ask']>().toEqualTypeOf<'work'>();
  // @ts-expect-error a hook
  counter.tell.preStart();
  // @ts-expect-error a hook, even if it is public
  open.tell.postStop();
}

declare class Heir extends Counter {
  extra(): string;
}

export function inheritedMethods(ref: Ref<Heir>) {
  expectTypeOf(ref.ask.add(1)).toEqualTypeOf<Promise<number>>();
  expectTypeOf(ref.ask.extra()).toEqualTypeOf<Promise<string>>();
}

interface Adder {
  add(amount: number): number;
}

export function refsOfInterfaces(counter: Ref<Counter>, adder: Ref<Adder>) {
  counter satisfies Ref<Adder>;
  counter satisfies Ref<Pick<Counter, 'reset' | 'later'>>;
  counter satisfies Ref;
  // An asker cannot tell whether a method is async, or detaches.
  counter satisfies Ref<{ add(amount: number): Promise<number>; describe(prefix: string): string; later(): boolean }>;
  expectTypeOf(adder.ask.add(1)).toEqualTypeOf<Promise<number>>();
  // @ts-expect-error not in the interface
  adder.tell.reset();
  // @ts-expect-error the interface promises less than the class
  adder satisfies Ref<Counter>;
  // @ts-expect-error a method that the class lacks
  counter satisfies Ref<{ subtract(amount: number): number }>;
  // @ts-expect-error another argument
  counter satisfies Ref<{ add(amount: string): number }>;
  // @ts-expect-error a wider argument than the class takes
  counter satisfies Ref<{ add(amount: number | string): number }>;
  // @ts-expect-error another reply
  counter satisfies Ref<{ add(amount: number): string }>;
}

export async function theRefItself(counter: Ref<Counter>, signal: AbortSignal) {
  expectTypeOf(counter.with({ timeout: 10, signal })).toEqualTypeOf<Ref<Counter>>();
  expectTypeOf(await counter).toEqualTypeOf<Ref<Counter>>();
  expectTypeOf(counter.path).toEqualTypeOf<string>();
  expectTypeOf(counter.id).toEqualTypeOf<string>();
  // @ts-expect-error durations in code are milliseconds
  counter.with({ timeout: '1s' });
  // @ts-expect-error no such option
  counter.with({ timeOut: 10 });
}
