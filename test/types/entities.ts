import { Actor, type ActorSystem, type Passivation, type Ref } from 'corecast';
import { expectTypeOf } from 'vitest';

export class Device extends Actor<Device> {
  static passivation: Passivation = { idle: 1000, maxLive: 10 };
  readonly #id: string;

  constructor(id: string) {
    super();
    this.#id = id;
  }

  name(): string {
    expectTypeOf(this.ctx.entity(Device, 'other')).toEqualTypeOf<Ref<Device>>();
    return this.#id;
  }
}

declare class Anonymous extends Actor {
  ping(): void;
}
declare class Numbered extends Actor {
  constructor(id: number);
}
declare class Needy extends Actor {
  constructor(id: string, size: number);
}
declare abstract class Partial extends Actor {}

export function entities(system: ActorSystem) {
  expectTypeOf(system.entity(Device, 'a').ask.name()).toEqualTypeOf<Promise<string>>();
  expectTypeOf(system.entity(Anonymous, 'a')).toEqualTypeOf<Ref<Anonymous>>();
  // @ts-expect-error an id is a string
  system.entity(Device, 1);
  // @ts-expect-error the id is required
  system.entity(Device);
  // @ts-expect-error the constructor is given a string
  system.entity(Numbered, '1');
  // @ts-expect-error the constructor is given only the id
  system.entity(Needy, 'a');
  // @ts-expect-error it cannot be built
  system.entity(Partial, 'a');
}

export const never: Passivation = false;
// @ts-expect-error it is an object or false
export const always: Passivation = true;
// @ts-expect-error durations are milliseconds
export const spelt: Passivation = { idle: '2m' };
