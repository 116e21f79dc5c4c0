/** The `actor.deployment` section: settings for actors by their path. */

import { isDeepStrictEqual } from 'node:util';
import { JVM_DEPLOYMENT_KEYS } from './akka.js';
import type { BlockLookup } from './block-lookup.js';
import type { ConfigTree } from './config-tree.js';
import { PARENT_DISPATCHER_ID } from './dispatcher.js';
import type { Entry } from './entry.js';
import { PathPattern, readPatterns } from './path-pattern.js';
import { printable, quote } from './printable.js';
import { checkKeys, type Schema } from './schema.js';
import { type Choices, durationMs, flag, off, oneOf, text, texts, wholeNumber } from './values.js';

export const ROUTER_NAMES = ['balancing', 'round-robin', 'random', 'consistent-hashing', 'broadcast'] as const;

export type RouterName = (typeof ROUTER_NAMES)[number];

/** What the config says about the actors at a path. What it leaves out is up to the code. */
export interface Deployment {
  readonly dispatcher?: string;
  readonly mailbox?: string;
  readonly router?: RouterName;
  /** `nr-of-instances` */
  readonly size?: number;
  /** Makes a balancing pool elastic. Anything else ignores it. */
  readonly resizer?: ResizerSettings;
  readonly maxQueue?: number;
  /** `routees.paths` */
  readonly paths?: readonly string[];
}

export interface ResizerSettings {
  /** `lower-bound` */
  readonly min?: number;
  /** `upper-bound` */
  readonly max?: number;
  readonly idleMs?: number;
}

const FROM_CODE = 'from-code';
/** Far above any useful pool, and low enough that a typo does not exhaust memory. */
export const LARGEST_POOL = 1_000_000;

const ROUTERS: Choices<RouterName | typeof FROM_CODE> = {
  names: [...ROUTER_NAMES, FROM_CODE],
  synonyms: {
    ...Object.fromEntries(ROUTER_NAMES.map((name) => [`${name}-pool`, name])),
    ...Object.fromEntries(ROUTER_NAMES.slice(1).map((name) => [`${name}-group`, name])),
    'smallest-mailbox': 'balancing',
    'smallest-mailbox-pool': 'balancing',
  },
  unavailable: /^(scatter-gather|tail-chopping)|^(balancing|smallest-mailbox)-group$/,
};

/** The key of `block` that each value comes from. */
function deploymentKeys(block: Entry): Record<Field, Entry> {
  // Akka lets a pool's entry hold a dispatcher of its own.
  const inline = block.child('pool-dispatcher');
  return {
    router: block.child('router'),
    size: block.child('nr-of-instances'),
    maxQueue: block.child('max-queue'),
    paths: block.child('routees').child('paths'),
    dispatcher: inline.exists ? inline : block.child('dispatcher'),
    mailbox: block.child('mailbox'),
  };
}

function readDeployment(block: Entry, blocks: BlockLookup): Deployment {
  const keys = deploymentKeys(block);
  const dispatcher = readDispatcherId(keys.dispatcher, blocks);
  const mailbox = text(keys.mailbox, "a mailbox's id");
  const router = oneOf(keys.router, ROUTERS);
  const size = wholeNumber(keys.size, { min: 1, max: LARGEST_POOL, or: { [FROM_CODE]: undefined } });
  const maxQueue = wholeNumber(keys.maxQueue, { min: 1, or: { [FROM_CODE]: undefined } });
  const paths = readPaths(keys.paths);
  const resizer = readResizer(block.child('resizer'));
  return {
    ...(resizer && { resizer }),
    ...(maxQueue !== undefined && { maxQueue }),
    ...(paths.length > 0 && { paths }),
    ...(dispatcher !== '' && { dispatcher }),
    ...(mailbox !== '' && { mailbox: blocks.mailbox(mailbox, keys.mailbox).id }),
    ...(router !== FROM_CODE && { router }),
    ...(size !== undefined && { size }),
  };
}

/** Akka's other keys tune a way of resizing that corecast does not have. As there, only `enabled = off` turns it off. */
function readResizer(block: Entry): ResizerSettings | undefined {
  if (!block.isBlock) return undefined;
  const [lower, upper, idle, enabled] = [
    block.child('lower-bound'),
    block.child('upper-bound'),
    block.child('idle'),
    block.child('enabled'),
  ];
  if (!(lower.exists || upper.exists || idle.exists) || (enabled.exists && !flag(enabled))) return undefined;
  const min = lower.exists ? wholeNumber(lower, { min: 0, max: LARGEST_POOL }) : undefined;
  return {
    ...(min !== undefined && { min }),
    ...(upper.exists && { max: wholeNumber(upper, { min: Math.max(min ?? 1, 1), max: LARGEST_POOL }) }),
    ...(idle.exists && { idleMs: durationMs(idle, { min: 0, or: off(Infinity) }) }),
  };
}

function readDispatcherId(entry: Entry, blocks: BlockLookup): string {
  const id = entry.name === 'pool-dispatcher' ? entry.key : text(entry, "a dispatcher's id");
  return id === '' || id === PARENT_DISPATCHER_ID ? id : blocks.dispatcher(id, entry).id;
}

function readPaths(entry: Entry): string[] {
  const what = 'a list of full paths, such as ["/user/a", "/user/b"]';
  const paths = texts(entry, what);
  for (const path of paths) {
    if (!/^\/(user|system|remote)\/./.test(path)) throw entry.error(`expected ${what}, found ${quote(path)}`);
    if (/[*?]/.test(path)) {
      throw entry.error(`${quote(path)} has a wildcard; list each routee, or give group() a service key`);
    }
  }
  return paths;
}

interface Rule {
  readonly pattern: PathPattern;
  readonly deployment: Deployment;
  /** The entry as written. */
  readonly own: Entry;
  /** The entry with `deployment.default` as its fallback. */
  readonly block: Entry;
}

/** The `deployment` section, with every dispatcher and mailbox that it names checked. */
export class Deployments {
  /** One rule for each entry, in the order written. */
  readonly rules: readonly Rule[];
  readonly #literal: ReadonlyMap<string, Rule>;
  /** Sorted with the most specific pattern first. */
  readonly #wildcards: readonly Rule[];

  constructor(tree: ConfigTree, blocks: BlockLookup) {
    const section = tree.actor.child('deployment');
    const fallback = section.child('default');
    const schema: Schema = {
      defaults: tree.defaults.child('actor').child('deployment').child('default'),
      jvmKeys: JVM_DEPLOYMENT_KEYS,
      optional: ['pool-dispatcher'],
    };
    checkKeys(fallback, schema);
    const rulesByEntry = section
      .children()
      // null removes an entry of an included file.
      .filter((own) => own.name !== fallback.name && own.type !== 'null')
      .map((own): Rule[] => {
        const patterns = readPatterns(own);
        checkKeys(own, schema);
        const block = own.withFallback(fallback);
        const deployment = readDeployment(block, blocks);
        return patterns.map((pattern) => ({ pattern, deployment, own, block }));
      });
    this.rules = rulesByEntry.map(([first]) => first!);
    checkRules(this.rules);

    // A key such as `/user/a` has two patterns. Its second pattern loses to any other key's first.
    const all = [...this.rules, ...rulesByEntry.flatMap((rules) => rules.slice(1))];
    const literal = all.filter(({ pattern }) => pattern.isLiteral);
    this.#literal = new Map(literal.reverse().map((rule) => [rule.pattern.path, rule]));
    this.#wildcards = all.filter(({ pattern }) => !pattern.isLiteral).sort(bySpecificity);
  }

  find(paths: readonly string[]): Deployment | undefined {
    return this.#ruleFor(paths)?.deployment;
  }

  /** The deployment of an actor that is about to be made. Throws if it does not suit that kind of actor. */
  findFor(method: Maker, path: string, implied?: Deployment): Deployment | undefined {
    const rule = this.#ruleFor([path]);
    if (rule) checkRouter(rule, method, path);
    if (rule?.pattern.isLiteral) checkUsable(rule, method, path, implied);
    if (method !== 'pool') return rule?.deployment;

    // Routees take their dispatcher and their mailbox from the pool's entry or their own, whichever is more specific.
    const routees = this.#ruleFor([`${path}/$`]);
    const [first, second] = [rule, routees]
      .filter((each) => each !== undefined)
      .sort(bySpecificity)
      .map(({ deployment }) => deployment);
    // A routee's parent is its pool.
    const followsPool = routees?.deployment.dispatcher === PARENT_DISPATCHER_ID;
    const dispatcher = followsPool ? rule?.deployment.dispatcher : (first?.dispatcher ?? second?.dispatcher);
    const mailbox = first?.mailbox ?? second?.mailbox;
    return { ...rule?.deployment, ...(dispatcher && { dispatcher }), ...(mailbox && { mailbox }) };
  }

  #ruleFor(paths: readonly string[]): Rule | undefined {
    const exact = paths.map((path) => this.#literal.get(path)).find(Boolean);
    if (exact || this.#wildcards.length === 0) return exact;
    const split = paths.map((path) => path.split('/'));
    return this.#wildcards.find(({ pattern }) => split.some((segments) => pattern.matches(segments)));
  }
}

function bySpecificity(a: Rule, b: Rule): number {
  return PathPattern.compare(a.pattern, b.pattern);
}

/** Only one entry applies to an actor, so of two spellings of one path that differ in their keys, one would be lost. */
function checkRules(rules: readonly Rule[]): void {
  const seen = new Map<string, Rule>();
  for (const rule of rules) {
    const { entityTypes, path } = rule.pattern;
    const duplicate = seen.get(entityTypes ?? path);
    if (duplicate && !isDeepStrictEqual(duplicate.deployment, rule.deployment)) {
      throw rule.own.error(`${printable(duplicate.own.key)} is for the same actors; join the two entries`);
    }
    seen.set(entityTypes ?? path, rule);
    if (entityTypes) checkUsable(rule, 'entity', entityTypes);
  }
}

/** The API method that creates the actor. */
export type Maker = 'spawn' | 'pool' | 'group' | 'tasks' | 'expose' | 'entity';

type Field = Exclude<keyof Deployment, 'resizer'>;

const USABLE_FIELDS: Readonly<Record<Maker, readonly Field[]>> = {
  spawn: ['dispatcher', 'mailbox'],
  pool: ['dispatcher', 'mailbox', 'router', 'size', 'maxQueue'],
  group: ['router', 'paths'],
  tasks: ['dispatcher', 'maxQueue'],
  expose: ['mailbox'],
  entity: ['dispatcher', 'mailbox'],
};

const ADVICE: Readonly<Record<Maker, Partial<Record<Field, string>>>> = {
  spawn: {
    size: 'make it with pool()',
    maxQueue: 'give it a bounded mailbox',
    paths: 'make it with group()',
  },
  pool: { paths: 'make it with group()' },
  group: {
    dispatcher: "deploy the group's members",
    mailbox: "deploy the group's members",
    size: 'make it with pool()',
    maxQueue: "give the group's members a bounded mailbox",
  },
  tasks: { size: 'name a dispatcher with that many threads', mailbox: 'set max-queue' },
  expose: { dispatcher: 'expose it from an actor on that dispatcher', maxQueue: 'give it a bounded mailbox' },
  entity: { maxQueue: 'give it a bounded mailbox' },
};

/** Refuses a router that cannot be honoured, even if a wildcard or `deployment.default` has set it. */
function checkRouter({ deployment, block }: Rule, method: Maker, path: string): void {
  if (deployment.router === undefined) return;
  if (method === 'spawn') {
    const router = deployment.paths || block.child('router').peek()?.endsWith('-group') ? 'group' : 'pool';
    const advice = `make it with ${router}()`;
    throw unusableKeyError(block.child('router'), path, 'spawn(), and only code makes a router', advice);
  }
  if (method === 'group' && deployment.router === 'balancing') {
    throw unusableKeyError(block.child('router'), path, 'group(), and only a pool can balance', 'name another router');
  }
}

/**
 * Refuses the first key that an entry sets to no effect. This is for an entry that is about one actor or about
 * entities alone: a wildcard, like `deployment.default`, may cover several kinds, and each takes what it can use.
 * @param implied values that hold for the actor anyway, and that the entry may therefore repeat
 */
function checkUsable({ deployment, own }: Rule, method: Maker, path: string, implied?: Deployment): void {
  const keys = deploymentKeys(own);
  for (const [field, key] of Object.entries(keys) as [Field, Entry][]) {
    const value = deployment[field];
    if (!key.exists || value === undefined || value === implied?.[field] || USABLE_FIELDS[method].includes(field))
      continue;
    // One instance is Akka's default, which files often spell out.
    if (field === 'size' && value === 1 && method !== 'tasks') continue;
    // As in Akka, whose groups often have both, the paths take the place of a size.
    if (method === 'group' && field === 'size' && deployment.paths) continue;
    throw unusableKeyError(key, path, `${method}(), where this key has no effect`, ADVICE[method][field]);
  }
  const [, kind = method] = /-(pool|group)$/.exec(keys.router.peek() ?? '') ?? [];
  if (kind !== method)
    throw unusableKeyError(keys.router, path, `${method}(), but this is a ${kind}`, `make it with ${kind}()`);
}

function unusableKeyError(key: Entry, path: string, madeBy: string, advice: string | undefined): Error {
  return key.error(`${printable(path)} is made by ${madeBy}; ${advice ? `${advice}, or ` : ''}remove this key`);
}
