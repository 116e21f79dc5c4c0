import { inspect } from 'node:util';
import { type Method, methodNamed, UNNUMBERED } from '../protocol/method.js';

const SUBJECT = Symbol('subject');

/**
 * The names that libraries read on any object, to recognise a promise, a matcher, a mock, a React element, an Immutable
 * collection or a Vue proxy. If these gave a stub, the libraries would call it or mistake the verb for one of those.
 */
const PROBED_NAMES = /^(then|toJSON|asymmetricMatch|_isMockFunction|\$\$typeof|@@.*|__v_.*)$/;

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
      if (typeof name === 'symbol' || PROBED_NAMES.test(name)) return undefined;
      const method = methodNamed(name);
      function get(this: Stubs): unknown {
        return stubFor(this[SUBJECT], method);
      }
      if (method.id !== UNNUMBERED) Object.defineProperty(Stubs.prototype, name, { get });
      return get.call(verb);
    },
  };
  // A verb has the methods of any object. Its class has no name, or test runners would call `hasAttribute` to see
  // whether it is a DOM node.
  const { constructor: _, ...objectMethods } = Object.getOwnPropertyDescriptors(
    Object.prototype,
  ) as PropertyDescriptorMap;
  Object.defineProperties(Stubs.prototype, { ...objectMethods, [inspect.custom]: { value: () => '[messages]' } });
  Object.defineProperty(Stubs, 'name', { value: '' });
  Object.setPrototypeOf(Stubs.prototype, new Proxy(Object.create(null), firstUse));
  return Stubs;
}
