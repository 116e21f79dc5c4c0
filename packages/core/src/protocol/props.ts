import { childPath, depthOf } from '../base/path.js';
import type { DispatcherSettings, MailboxSettings } from '../config/index.js';
import { Address, type ThreadId } from './address.js';
import type { ExtensionData } from './extension-data.js';
import type { ModuleLoader } from './module-loader.js';

export type Constructor = new (...args: never[]) => object;

/** What an actor's instances are made from. */
export type ActorSource =
  /** The module loader's key for a class, or for the functions of a module. */
  | string
  /** A class or an exposed object, for an actor that stays on the spawning thread. */
  | Constructor
  | { readonly exposed: object }
  /** Only a name, for an actor whose cell runs no instance. */
  | { readonly className: string };

/** The counters that all actors of one class share on one thread. */
export interface ActorMetrics {
  readonly className: string;
  countMessage(): void;
  countRestart(): void;
}

export const NO_ARGS: unknown[] = [];

/** How an actor treats the calls of callers that have nothing to do with each other. */
export interface CallRules {
  /** How many calls it may have in progress. */
  readonly concurrency: number;
  /** Whether whatever a method throws is only its answer, as a `Rejection` is, and no failure of the actor. */
  readonly rejectsErrors: boolean;
  /** Whether an instance that is replaced goes on serving its open streams. */
  readonly finishesStreams: boolean;
}

/** Those of an actor that is neither a routee nor an exposed object. */
export const ACTOR_CALLS: CallRules = { concurrency: 1, rejectsErrors: false, finishesStreams: false };

export interface PropsInit {
  readonly source: ActorSource;
  readonly dispatcher: DispatcherSettings;
  readonly mailbox: MailboxSettings;
  readonly calls?: CallRules;
  /** Names the extension that creates the actor's cell, if the kernel does not. */
  readonly createdBy?: ExtensionData | undefined;
}

/** The settings that like children of one parent share. They are stored once for all, and cross a link once. */
export class Props implements PropsInit {
  readonly source: ActorSource;
  readonly dispatcher: DispatcherSettings;
  readonly mailbox: MailboxSettings;
  readonly calls: CallRules;
  readonly createdBy: ExtensionData | undefined;
  /** Undefined for the root. */
  readonly parent: Address | undefined;
  readonly creator: ThreadId;
  /** The slots of the ancestors, each once. */
  readonly ancestorSlots: readonly number[];
  /** How many ancestors there are. */
  readonly depth: number;
  /** The spec that all children with a generated name and no arguments share. */
  readonly defaultSpec: ChildSpec;
  /** This thread's counters for the class, from their first use. */
  metrics: ActorMetrics | undefined;

  constructor(init: PropsInit, parent: Address | undefined, creator: ThreadId, ancestorSlots: readonly number[]) {
    this.source = init.source;
    this.dispatcher = init.dispatcher;
    this.mailbox = init.mailbox;
    this.calls = init.calls ?? ACTOR_CALLS;
    this.createdBy = init.createdBy;
    this.parent = parent;
    this.creator = creator;
    this.ancestorSlots = ancestorSlots;
    this.defaultSpec = new ChildSpec(this, parent === undefined ? '/' : childPath(parent.path, '$'), NO_ARGS);
    this.depth = depthOf(this.defaultSpec.basePath);
  }

  matches({ source, dispatcher, mailbox, calls = ACTOR_CALLS, createdBy }: PropsInit): boolean {
    return (
      source === this.source &&
      dispatcher === this.dispatcher &&
      mailbox === this.mailbox &&
      calls === this.calls &&
      createdBy === this.createdBy
    );
  }

  /** @param path undefined for a generated name */
  childSpec(path: string | undefined, args: ChildSpec['args']): ChildSpec {
    const { defaultSpec } = this;
    if (path !== undefined) return new ChildSpec(this, path, args);
    if (Array.isArray(args) && args.length === 0) return defaultSpec;
    return new ChildSpec(this, defaultSpec.basePath, args, defaultSpec.pathId);
  }
}

let lastPathId = 0;

function nextPathId(): number {
  lastPathId = (lastPathId + 1) & 0x3fffffff;
  return lastPathId;
}

/** What one actor is built from, at its start and at every restart. */
export class ChildSpec {
  readonly props: Props;
  readonly basePath: string;
  /** Stands for the base path and the creator in small caches, which then compare no text. */
  readonly pathId: number;
  /** The constructor's arguments. On the actor's thread they are a promise if their classes had to be loaded. */
  readonly args: unknown[] | Promise<unknown[]>;

  constructor(props: Props, basePath: string, args: ChildSpec['args'], pathId = nextPathId()) {
    this.props = props;
    this.basePath = basePath;
    this.pathId = pathId;
    this.args = args;
  }

  /** Whether its name was given, and not generated. */
  get named(): boolean {
    return this.basePath !== this.props.defaultSpec.basePath;
  }

  addressAt(slot: number, serial: number): Address {
    return new Address(slot, this.props.creator, serial, this.basePath);
  }
}

/** The name by which stats and logs know the actor's class. */
export function classNameOf(source: ActorSource, loader: ModuleLoader): string {
  if (typeof source !== 'object') return orAnonymous(typeof source === 'string' ? loader.nameOf(source) : source.name);
  if ('className' in source) return orAnonymous(source.className);
  const name: unknown = Object.getPrototypeOf(source.exposed)?.constructor?.name;
  return name === undefined || name === 'Object' ? '(exposed)' : orAnonymous(name);
}

function orAnonymous(name: unknown): string {
  return typeof name === 'string' && name !== '' ? name : '(anonymous)';
}
