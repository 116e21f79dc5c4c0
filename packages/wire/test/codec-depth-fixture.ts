import { MAX_DEPTH, nest, ROUTES, refusalOf, setUp } from './codec-fixture.js';

class Box {
  static module = 'depth';
  inner: unknown;
}

class CodedError extends Error {
  static module = 'depth';
  inner: unknown;

  static encode(error: CodedError) {
    return error.inner;
  }

  static decode(inner: unknown) {
    return Object.assign(new CodedError(), { inner });
  }
}

type Nesting = [wrap: (inner: unknown) => unknown, open: (outer: never) => unknown];

const innerOf = ({ inner }: Box) => inner;

const NESTINGS: Record<string, Nesting> = {
  records: [(inner) => ({ inner }), innerOf],
  arrays: [(inner) => [inner], (array: unknown[]) => array[0]],
  'sparse arrays': [(inner) => Object.assign([], { 1: inner }), (array: unknown[]) => array[1]],
  maps: [(inner) => new Map([[1, inner]]), (map: Map<number, unknown>) => map.get(1)],
  sets: [(inner) => new Set([inner]), ([inner]: Set<unknown>) => inner],
  instances: [(inner) => Object.assign(new Box(), { inner }), innerOf],
  errors: [(cause) => new Error('link', { cause }), ({ cause }: Error) => cause],
  'errors that encode themselves': [CodedError.decode, innerOf],
};

/** Runs `action` with this share of the stack taken. Arguments take it, since a frame's size depends on the compiler. */
export function withStackUsed<T>(share: number, action: () => T): T {
  const below = <R>(words: number, call: () => R): R => Reflect.apply(call, undefined, new Array(Math.floor(words)));
  let [fits, overflows] = [0, 2 ** 20];
  while (overflows - fits > 256) {
    const middle = (fits + overflows) / 2;
    try {
      fits = below(middle, () => middle);
    } catch {
      overflows = middle;
    }
  }
  return below(fits * share, action);
}

/** For each kind of nesting and each route, how many levels arrive and why one more is refused. */
export function sendDeepest(stackShare: number) {
  return Object.entries(NESTINGS).flatMap(([kind, [wrap, open]]) =>
    ROUTES.map((route) => {
      const { codec, [route]: send } = setUp();
      const levelsOf = ([value]: unknown[]) => {
        let levels = 0;
        for (; typeof value === 'object'; levels++) value = open(value as never);
        return levels;
      };
      const deepest = nest(MAX_DEPTH, wrap);
      return withStackUsed(stackShare, () => ({
        kind,
        route,
        sent: levelsOf(send([deepest])),
        thrown: levelsOf(send([codec.thrown(deepest)])),
        refusal: refusalOf(() => send([wrap(deepest)])).reason,
      }));
    }),
  );
}
