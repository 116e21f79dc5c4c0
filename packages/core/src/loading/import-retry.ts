/**
 * Imports a module anew after it has failed.
 *
 * Node remembers the failure of a module, and of every module that imports it, for the life of the thread. Only another
 * URL is loaded afresh. So a retry gives each failed module an alias, its URL with a query, and a hook leads all later
 * imports there. Modules that did load keep their URL and their one instance. No hook is registered until a retry.
 *
 * Node does not say which modules have failed. A retry imports those of a failed module one by one, in the order in which
 * Node would run them, and does the same within each that rejects.
 */

import { Module } from 'node:module';
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { realNow } from '../base/clock.js';
import { plainUrl, RETRY_QUERY } from '../base/module-url.js';
import type { Alias, Import } from './import-hooks.js';

type Namespace = Record<string, unknown>;

/**
 * Node never frees a module, so retries are delayed once there have been this many. The delay is a fraction of the time
 * for which the module has been failing, up to a limit. All three numbers are guesses.
 */
const IMMEDIATE_RETRIES = 20;
const DELAY_FRACTION = 0.1;
const MAX_DELAY_MS = 30_000;
/** A pass finds what a failed module imported with `import()` in the pass before. */
const MAX_PASSES = 3;

interface FailureRecord {
  readonly since: number;
  retries: number;
  retriedAt: number;
}

const failures = new Map<string, FailureRecord>();
/** When each error was first seen. One that is older than an attempt comes from Node's cache. */
const errorTimes = new WeakMap<object, number>();
/** By URL, the number of the latest alias of each module, and what its retries have imported. */
const versions = new Map<string, number>();
const retryImports = new Map<string, Map<string, Import>>();
/** By alias, the imports that each scan has listed so far. */
const scans = new Map<string, Import[]>();
let aliasCount = 0;
let hooks: Promise<MessagePort> | undefined;

export async function importRetrying(url: string): Promise<Namespace> {
  const [startedAt, failure] = [realNow(), failures.get(url)];
  for (let pass = 0; ; pass++) {
    const version = versions.get(url);
    try {
      const namespace = await import(url);
      failures.delete(url);
      return namespace;
    } catch (error) {
      if (!failures.has(url)) failures.set(url, { since: startedAt, retries: 0, retriedAt: startedAt });
      const cached = firstSeenAt(error) < startedAt || (pass === 0 && failure !== undefined);
      if (!cached || pass === MAX_PASSES || (pass === 0 && !permitRetry(failures.get(url)!))) throw error;
      hooks ??= installHooks();
      await new Retry(await hooks).reload(url, version);
    }
  }
}

function firstSeenAt(error: unknown): number {
  if (typeof error !== 'object' || error === null) return Infinity;
  if (!errorTimes.has(error)) errorTimes.set(error, realNow());
  return errorTimes.get(error)!;
}

function permitRetry(failure: FailureRecord): boolean {
  const delayMs = Math.min(MAX_DELAY_MS, DELAY_FRACTION * (failure.retriedAt - failure.since));
  if (failure.retries >= IMMEDIATE_RETRIES && realNow() < failure.retriedAt + delayMs) return false;
  failure.retries++;
  failure.retriedAt = realNow();
  return true;
}

async function installHooks(): Promise<MessagePort> {
  const url = new URL('./import-hooks.js', import.meta.url).href;
  const { port1, port2 } = new MessageChannel();
  // Node has `registerHooks` from 22.15, and later deprecates `register`.
  const { registerHooks } = Module as { registerHooks?: (hooks: object) => unknown };
  if (registerHooks !== undefined) {
    const { initialize, resolve } = await import(url);
    initialize(port2);
    registerHooks({ resolve });
  } else {
    Module.register(url, { data: port2, transferList: [port2] });
  }
  return port1;
}

/** One walk over a failed module and its imports. */
class Retry {
  readonly #port: MessagePort;
  /** The modules that are being walked, outermost first. */
  readonly #ancestors = new Set<string>();
  /** For each module that has been walked, the ancestors that it imports in a cycle. */
  readonly #cycles = new Map<string, string[]>();

  constructor(port: MessagePort) {
    this.#port = port;
  }

  /**
   * Loads the module's imports, and gives it a new alias. It is left to the caller to import the module itself.
   * Rejects if an import still fails: Node would run a module whose CommonJS import has failed before.
   * @param failedVersion the alias that was seen to fail. If a newer one exists, another retry has made it.
   */
  async reload(url: string, failedVersion: number | undefined): Promise<void> {
    const imports = await this.#scan(url);
    this.#ancestors.add(url);
    try {
      for (const imported of imports) await this.#loadImport(imported);
      // These may come from an `import()` whose failure the module catches.
      for (const imported of retryImports.get(url)?.values() ?? []) await this.#loadImport(imported).catch(() => {});
    } finally {
      this.#ancestors.delete(url);
    }
    this.#cycles.set(url, [...new Set(imports.flatMap((imported) => this.#cyclesOf(imported.url)))]);
    if (versions.get(url) !== failedVersion) return;
    this.#alias(url, 'retry');
    versions.set(url, aliasCount);
  }

  async #loadImport({ url, json }: Import): Promise<void> {
    if (this.#ancestors.has(url) || this.#cycles.has(url)) return;
    const load = (): Promise<unknown> => (json ? import(url, { with: { type: 'json' } }) : import(url));
    const version = versions.get(url);
    await load().catch(async () => {
      await this.reload(url, version);
      // A cycle has to run from the module where the walk entered it.
      if (this.#cyclesOf(url).length === 0) await load();
    });
  }

  #cyclesOf(url: string): string[] {
    return [url, ...(this.#cycles.get(url) ?? [])].filter((each) => this.#ancestors.has(each));
  }

  /** Lists the static imports. It has Node link the module without running it, by asking for an export that it lacks. */
  async #scan(url: string): Promise<Import[]> {
    const alias = this.#alias(url, 'scan');
    const listed: Import[] = [];
    scans.set(alias, listed);
    const source = `import { corecastScan } from ${JSON.stringify(alias)}`;
    await import(new URL(`data:text/javascript,${encodeURIComponent(source)}`).href).catch(() => {});
    this.#readImports();
    scans.delete(alias);
    return listed.sort((a, b) => a.order - b.order);
  }

  #readImports(): void {
    for (let next = receiveMessageOnPort(this.#port); next !== undefined; next = receiveMessageOnPort(this.#port)) {
      const imported: Import = { ...next.message, url: plainUrl(next.message.url) };
      const { url, alias, use } = imported.importer;
      if (use === 'scan') scans.get(alias)?.push(imported);
      else retryImports.set(url, (retryImports.get(url) ?? new Map()).set(imported.url, imported));
    }
  }

  #alias(url: string, use: Alias['use']): string {
    const alias = new URL(url);
    alias.search += `${alias.search === '' ? '' : '&'}${RETRY_QUERY}=${++aliasCount}`;
    this.#port.postMessage({ url, alias: alias.href, use } satisfies Alias);
    return alias.href;
  }
}
