/**
 * The module hooks behind `import-retry.ts`. Older versions of Node run hooks on a thread of their own, so the two talk
 * through a port, and this file imports nothing of corecast.
 */
import type { ResolveFnOutput, ResolveHookContext } from 'node:module';
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';

/** Tells the hooks that `alias` is another URL for the module at `url`. */
export interface Alias {
  readonly url: string;
  readonly alias: string;
  /** A `retry` takes the module's place in all later imports. A `scan` only has its imports listed. */
  readonly use: 'retry' | 'scan';
}

/** The hooks report each import that an alias makes. */
export interface Import {
  readonly importer: Alias;
  /** Rises in the order of the import statements. */
  readonly order: number;
  readonly url: string;
  readonly json: boolean;
}

type Resolution = ResolveFnOutput | Promise<ResolveFnOutput>;

const aliases = new Map<string | undefined, Alias>();
const latestRetries = new Map<string, string>();
let port: MessagePort;
let resolutions = 0;

export function initialize(given: MessagePort): void {
  port = given;
}

/** Serves as a synchronous hook and as an asynchronous one. */
export function resolve(
  specifier: string,
  context: ResolveHookContext,
  nextResolve: (specifier: string, context: ResolveHookContext) => Resolution,
): Resolution {
  readAliases();
  const importer = aliases.get(context.parentURL);
  const scans = importer?.use === 'scan';
  const [order, json] = [resolutions++, context.importAttributes?.type === 'json'];
  const empty = { url: json ? 'data:application/json,0' : 'data:text/javascript,', shortCircuit: true };
  const resolved = (found: ResolveFnOutput): ResolveFnOutput => {
    if (importer !== undefined) port.postMessage({ importer, order, url: found.url, json } satisfies Import);
    return scans ? empty : { ...found, url: latestRetries.get(found.url) ?? found.url };
  };
  // A scan continues past a missing import. The retry reports it.
  const failed = (error: unknown): ResolveFnOutput => {
    if (scans) return empty;
    throw error;
  };
  try {
    const resolution = nextResolve(specifier, context);
    return 'then' in resolution ? resolution.then(resolved, failed) : resolved(resolution);
  } catch (error) {
    return failed(error);
  }
}

function readAliases(): void {
  for (let next = receiveMessageOnPort(port); next !== undefined; next = receiveMessageOnPort(port)) {
    const alias: Alias = next.message;
    aliases.set(alias.alias, alias);
    if (alias.use === 'retry') latestRetries.set(alias.url, alias.alias);
  }
}
