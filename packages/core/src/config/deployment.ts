// One entry of the `deployment` section.

import type { Catalog } from './catalog.js';
import { PARENT_DISPATCHER_ID } from './dispatcher.js';
import type { Entry } from './entry.js';
import { quote } from './printable.js';
import { type Choices, oneOf, text, texts, wholeNumber } from './values.js';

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
    'smallest-mailbox': 'balancing',
    'smallest-mailbox-pool': 'balancing',
  },
  unavailable: /^(scatter-gather|tail-chopping)|^(balancing|smallest-mailbox)-group$/,
};

/** The key of `block` that each value comes from. */
export function deploymentKeys(block: Entry): Record<keyof Deployment, Entry> {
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

export function readDeployment(block: Entry, catalog: Catalog): Deployment {
  const keys = deploymentKeys(block);
  const dispatcher = readDispatcherId(keys.dispatcher, catalog);
  const mailbox = text(keys.mailbox, "a mailbox's id");
  const router = oneOf(keys.router, ROUTERS);
  const size = wholeNumber(keys.size, { min: 1, max: LARGEST_POOL, or: { [FROM_CODE]: undefined } });
  const maxQueue = wholeNumber(keys.maxQueue, { min: 1, or: { [FROM_CODE]: undefined } });
  const paths = readPaths(keys.paths);
  return {
    ...(maxQueue !== undefined && { maxQueue }),
    ...(paths.length > 0 && { paths }),
    ...(dispatcher !== '' && { dispatcher }),
    ...(mailbox !== '' && { mailbox: catalog.mailbox(mailbox, keys.mailbox).id }),
    ...(router !== FROM_CODE && { router }),
    ...(size !== undefined && { size }),
  };
}

function readDispatcherId(entry: Entry, catalog: Catalog): string {
  const id = entry.name === 'pool-dispatcher' ? entry.key : text(entry, "a dispatcher's id");
  return id === '' || id === PARENT_DISPATCHER_ID ? id : catalog.dispatcher(id, entry).id;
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
