/** Chooses a run's seed, and prints it when a test fails. */
import { randomInt } from 'node:crypto';

/** All kits of a process share one random seed, so that one number replays a whole file. */
let randomSeed: number | undefined;

/** The seed that the last kit ran with. */
let latestSeed: number | undefined;

let kitsStarted = 0;

/** For each failed test, the number of the kit whose seed was printed. */
const printedFor = new WeakMap<object, number>();

interface Vitest {
  readonly expect: { getState(): { readonly currentTestName?: string } };
  onTestFailed(listener: (context: { readonly task?: object }) => void): void;
}

/** Jest passes this to every module. */
declare const jest: { getSeed?(): number } | undefined;

export function chooseSeed(given: number | undefined): number {
  const text = process.env.CORECAST_SEED;
  if (given !== undefined) return checkSeed('seed', given, given);
  if (text) return checkSeed('CORECAST_SEED', Number(text), JSON.stringify(text));
  // Jest tells a module of no failure, but it has a seed of its own, which `--showSeed` prints and `--seed` sets.
  randomSeed ??= (typeof jest === 'object' ? jest.getSeed?.() : undefined) ?? randomInt(2 ** 31);
  return randomSeed;
}

function checkSeed(what: string, seed: number, shown: unknown): number {
  if (Number.isSafeInteger(seed)) return seed;
  throw new RangeError(`${what} must be a whole number, not ${String(shown)}`);
}

export function replayHint(seed: number): string {
  return `seed ${seed}; replay with CORECAST_SEED=${seed}`;
}

/**
 * A kit cannot see an assertion fail. Vitest reports a failed test; with any other runner, the exit code does.
 *
 * @returns if the kit starts outside a test, as in `beforeAll`, a function to call whenever a test may be using it
 */
export async function printOnFailure(seed: number): Promise<(() => void) | undefined> {
  if (latestSeed === undefined) process.once('exit', (code) => code !== 0 && print(latestSeed!));
  latestSeed = seed;
  const kit = ++kitsStarted;
  const runner = 'vitest';
  const vitest = process.env.VITEST ? ((await import(runner).catch(() => {})) as Vitest | undefined) : undefined;
  if (vitest === undefined) return undefined;

  const listen = (): boolean => {
    try {
      // A test that loops over seeds has failed with the last seed, whose listener vitest calls first.
      vitest.onTestFailed((context) => {
        const test = context.task ?? context;
        if ((printedFor.get(test) ?? 0) >= kit) return;
        printedFor.set(test, kit);
        print(seed);
      });
      return true;
    } catch {
      // No test is running.
      return false;
    }
  };
  if (listen()) return undefined;
  let listensTo: string | undefined;
  return () => {
    const { currentTestName } = vitest.expect.getState();
    if (currentTestName !== listensTo && listen()) listensTo = currentTestName;
  };
}

function print(seed: number): void {
  console.error(`corecast/testkit ran with ${replayHint(seed)}`);
}
