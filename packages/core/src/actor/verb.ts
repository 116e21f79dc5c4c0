import { inspect } from 'node:util';
import { type Method, methodNamed, UNNUMBERED } from './method.js';

const SUBJECT = Symbol('subject');

/**
 * What libraries look for on any object, to tell a promise, a matcher, a mock, a React element, an Immutable collection or
 * a Vue proxy. Given a stub they would call it, or take the verb for one of those.
 */
const PROBED = /^(then|toJSON|asymmetricMatch|_isMockFunction|\$\$typeof|@@.*|__v_.*)$/;

/**
 * Makes the class behind a verb such as `ref.tell`. The first use of a name falls through to a Proxy at the end of the
 * prototype chain, which puts a getter for that name on the shared prototype; no later use meets the Proxy. The getter
 * returns a bound stub, so `items.forEach(ref.tell.add)` works, and V8 removes the closure where it is called at once.
 */
export function verbClass<Subject>(
  stubFor: (subject: Subject, method: Method) => unknown,
): new (
  subject: Subject,
) => object {
  class Stubs {
    readonly [SUBJECT]: Subject;

    constructor(subject: Subject) {
      this[SUBJECT] = subject;
    }
  }
  const firstUse: ProxyHandler<object> = {
    get(_, name, verb: Stubs): unknown {
      if (typeof name === 'symbol' || PROBED.test(name)) return undefined;
      const method = methodNamed(name);
      function get(this: Stubs): unknown {
        return stubFor(this[SUBJECT], method);
      }
      if (method.id !== UNNUMBERED) Object.defineProperty(Stubs.prototype, name, { get });
      return get.call(verb);
    },
  };
  // A verb has what any object has. Its class has no name, or test runners would call `hasAttribute` to tell a DOM node.
  const { constructor: _, ...ofObject } = Object.getOwnPropertyDescriptors(Object.prototype) as PropertyDescriptorMap;
  Object.defineProperties(Stubs.prototype, { ...ofObject, [inspect.custom]: { value: () => '[messages]' } });
  Object.defineProperty(Stubs, 'name', { value: '' });
  Object.setPrototypeOf(Stubs.prototype, new Proxy(Object.create(null), firstUse));
  return Stubs;
}
