import { isMainThread } from 'node:worker_threads';

const TYPESCRIPT = /\.[cm]?tsx?(\?|$)/;
const UNDER_TSX = process.execArgv.some((arg) => /(^|[\\/=])tsx([\\/]|$)/.test(arg));

let registration: Promise<void> | undefined;

/** Imports one of the program's modules. A worker does not inherit its parent's way of loading TypeScript. */
export async function importModule(url: string): Promise<Record<string, unknown>> {
  if (UNDER_TSX ? !isMainThread : TYPESCRIPT.test(url)) {
    registration ??= registerTsx();
    await registration;
  }
  return import(url);
}

async function registerTsx(): Promise<void> {
  try {
    const [esm, cjs] = await Promise.all([import('tsx/esm/api'), import('tsx/cjs/api')]);
    esm.register();
    cjs.register();
  } catch (cause) {
    if (!/MODULE_NOT_FOUND$/.test((cause as NodeJS.ErrnoException).code ?? '')) throw cause;
    // Node's own type stripping serves for much code, and its errors say what it cannot do.
    if ((process.features as { typescript?: unknown }).typescript) return;
    throw new Error('Actors in TypeScript files need tsx. Run `npm install tsx`, or compile them first', { cause });
  }
}
