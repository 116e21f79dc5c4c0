/** Actors as class decorators leave them. Each decorator puts a word in front of what `greet` returns. */
import { inspect } from 'node:util';
import { Actor } from 'corecast';
import { Durable } from 'corecast/persistence';

const tracing = {
  get(target, name, receiver) {
    const value = Reflect.get(target, name, receiver);
    if (name !== 'greet') return value;
    return async function (...args) {
      return `traced ${await value.apply(this, args)}`;
    };
  },
};

const DECORATORS = {
  subclass: (Base) =>
    class extends Base {
      async greet() {
        return `traced ${await super.greet()}`;
      }
    },
  proxyOfClass: (Base) => new Proxy(Base, { construct: (...args) => new Proxy(Reflect.construct(...args), tracing) }),
  proxyFromConstructor: (Base) =>
    class Traced extends Base {
      constructor(...args) {
        // biome-ignore lint/correctness/noConstructorReturn: decorators do this
        return new Proxy(super(...args), tracing);
      }
    },
  plainFunction(Base) {
    function Traced(...args) {
      return new Proxy(new Base(...args), tracing);
    }
    Traced.prototype = Base.prototype;
    return Traced;
  },
  everyProperty(Base) {
    for (let level = Base.prototype; level !== Object.prototype; level = Object.getPrototypeOf(level)) {
      const methods = Object.getOwnPropertyNames(level).filter((name) => typeof level[name] === 'function');
      if (methods.includes('greet')) level.greet = new Proxy(level, tracing).greet;
    }
    return Base;
  },
};

function greeter(name) {
  class Greeter extends Actor {
    static module = import.meta.url;
    name = this.ctx.self.path.split('/').at(-1);
    greetings = 0;

    async greet() {
      await undefined;
      return `${this.ctx.self.path.split('/').at(-1)} ${++this.greetings}`;
    }

    fail() {
      throw new Error('failed');
    }
  }
  return DECORATORS[name](Object.defineProperty(Greeter, 'name', { value: name }));
}

export const [subclass, proxyOfClass, proxyFromConstructor, plainFunction, everyProperty] =
  Object.keys(DECORATORS).map(greeter);

/** By the standard, a class's static fields are defined on what its decorator returns. */
export const [first, second] = ['First', 'Second'].map((name) => {
  const { [name]: Declared } = {
    [name]: class extends Actor {
      greet() {
        return name;
      }
    },
  };
  return Object.assign(DECORATORS.subclass(Declared), { module: import.meta.url });
});

export class Exported extends Actor {
  static module = import.meta.url;
}
export const besideItsBase = DECORATORS.subclass(Exported);

export const StoredGreeter = DECORATORS.proxyOfClass(
  class StoredGreeter extends Durable {
    static module = import.meta.url;
    static typeName = 'greeter';

    initialState() {
      return 0;
    }

    async greet() {
      await this.save(this.state + 1);
      return this.state;
    }
  },
);

export class SelfPrinter extends Actor {
  static module = import.meta.url;
  count = 1;

  print() {
    const deep = { showHidden: true, getters: true };
    for (const each of [this, this.ctx, this.ctx.timers.once('key', 1)]) inspect(each, deep);
    JSON.stringify([this.ctx, this.ctx.timers.once('key', 1)]);
    return [inspect(this), JSON.stringify(this), String(this), structuredClone(this), { ...this }];
  }
}
