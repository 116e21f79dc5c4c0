import { JVM_DEPLOYMENT_KEYS } from './akka.js';
import type { Catalog } from './catalog.js';
import type { ConfigTree } from './config-tree.js';
import type { Entry } from './entry.js';
import { checkKeys, type Schema } from './known-keys.js';
import { PathPattern } from './path-pattern.js';
import { type Choices, oneOf, text, wholeNumber } from './values.js';

export const ROUTER_NAMES = ['balancing', 'round-robin', 'random', 'consistent-hashing', 'broadcast'] as const;

export type RouterName = (typeof ROUTER_NAMES)[number];

/** What the config says about the actors at a path. What it leaves out is up to the code. */
export interface Deployment {
  readonly dispatcher?: string;
  readonly mailbox?: string;
  readonly router?: RouterName;
  /** `nr-of-instances` */
  readonly size?: number;
  readonly maxQueue?: number;
  /** `routees.paths` */
  readonly paths?: readonly string[];
}

const FROM_CODE = 'from-code';
/** Far above any useful pool, and low enough that a slip of the finger does not exhaust memory. */
export const LARGEST_POOL = 1_000_000;

const ROUTERS: Choices<RouterName | typeof FROM_CODE> = {
  names: [...ROUTER_NAMES, FROM_CODE],
  synonyms: {
    ...Object.fromEntries(ROUTER_NAMES.map((name) => [`${name}-pool`, name])),
    ...Object.fromEntries(ROUTER_NAMES.slice(1).map((name) => [`${name}-group`, name])),
    'smallest-mailbox-pool': 'balancing',
  },
  unavailable: /^(scatter-gather|tail-chopping)|^(balancing|smallest-mailbox)-group$/,
};

interface Rule {
  readonly pattern: PathPattern;
  readonly deployment: Deployment;
}

/** The `deployment` section, with every dispatcher and mailbox that it names checked. */
export class Deployments {
  /** In the order written. */
  readonly rules: readonly Rule[];
  readonly #literal: ReadonlyMap<string, Deployment>;
  /** The most specific first. */
  readonly #wildcards: readonly Rule[];

  constructor(tree: ConfigTree, catalog: Catalog) {
    const section = tree.actor.child('deployment');
    const fallback = section.child('default');
    const schema: Schema = {
      defaults: tree.defaults.child('actor').child('deployment').child('default'),
      jvmKeys: JVM_DEPLOYMENT_KEYS,
      optional: ['pool-dispatcher'],
    };
    checkKeys(fallback, schema);
    this.rules = section
      .children()
      // null takes back an entry of an included file.
      .filter((entry) => entry.name !== fallback.name && entry.type !== 'null')
      .map((entry) => {
        const pattern = new PathPattern(entry);
        checkKeys(entry, schema);
        return { pattern, deployment: readDeployment(entry.orElse(fallback), catalog) };
      });
    const literal = this.rules.filter(({ pattern }) => pattern.isLiteral);
    this.#literal = new Map(literal.map(({ pattern, deployment }) => [pattern.path, deployment]));
    this.#wildcards = this.rules
      .filter(({ pattern }) => !pattern.isLiteral)
      .sort((a, b) => PathPattern.compare(a.pattern, b.pattern));
  }

  find(paths: readonly string[]): Deployment | undefined {
    if (this.rules.length === 0) return undefined;
    const exact = paths.map((path) => this.#literal.get(path)).find(Boolean);
    if (exact || this.#wildcards.length === 0) return exact;
    const split = paths.map((path) => path.split('/'));
    return this.#wildcards.find(({ pattern }) => split.some((segments) => pattern.matches(segments)))?.deployment;
  }
}

function readDeployment(block: Entry, catalog: Catalog): Deployment {
  // Akka lets a pool's entry hold a dispatcher of its own.
  const inline = block.child('pool-dispatcher');
  const dispatcherEntry = inline.exists ? inline : block.child('dispatcher');
  const dispatcher = inline.exists ? inline.key : text(dispatcherEntry, "a dispatcher's id");
  const mailbox = text(block.child('mailbox'), "a mailbox's id");
  const router = oneOf(block.child('router'), ROUTERS);
  const size = wholeNumber(block.child('nr-of-instances'), {
    min: 1,
    max: LARGEST_POOL,
    or: { [FROM_CODE]: undefined },
  });
  const maxQueue = wholeNumber(block.child('max-queue'), { min: 1, or: { [FROM_CODE]: undefined } });
  const paths = readPaths(block.child('routees').child('paths'));
  return {
    ...(maxQueue !== undefined && { maxQueue }),
    ...(paths.length > 0 && { paths }),
    ...(dispatcher !== '' && { dispatcher: catalog.dispatcher(dispatcher, dispatcherEntry).id }),
    ...(mailbox !== '' && { mailbox: catalog.mailbox(mailbox, block.child('mailbox')).id }),
    ...(router !== FROM_CODE && { router }),
    ...(size !== undefined && { size }),
  };
}

function readPaths(entry: Entry): string[] {
  const paths = entry.type === 'list' ? entry.read((config, keys) => config.getList(keys)) : [undefined];
  if (paths.every((path): path is string => typeof path === 'string' && path.startsWith('/'))) return paths as string[];
  throw entry.expected('a list of paths, such as ["/user/a", "/user/b"]');
}
