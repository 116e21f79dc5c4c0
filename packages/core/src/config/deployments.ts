import { isDeepStrictEqual } from 'node:util';
import { JVM_DEPLOYMENT_KEYS } from './akka.js';
import type { Catalog } from './catalog.js';
import type { ConfigTree } from './config-tree.js';
import { type Deployment, readDeployment } from './deployment.js';
import { checkRouter, checkUsable, type DeploymentEntry, type Maker } from './deployment-use.js';
import { PARENT_DISPATCHER_ID } from './dispatcher.js';
import { checkKeys, type Schema } from './known-keys.js';
import { PathPattern, readPatterns } from './path-pattern.js';
import { printable } from './printable.js';

interface Rule extends DeploymentEntry {
  readonly pattern: PathPattern;
}

/** The `deployment` section, with every dispatcher and mailbox that it names checked. */
export class Deployments {
  /** In the order written. */
  readonly rules: readonly Rule[];
  readonly #literal: ReadonlyMap<string, Rule>;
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
    const readings = section
      .children()
      // null takes back an entry of an included file.
      .filter((own) => own.name !== fallback.name && own.type !== 'null')
      .map((own): Rule[] => {
        const patterns = readPatterns(own);
        checkKeys(own, schema);
        const block = own.orElse(fallback);
        const deployment = readDeployment(block, catalog);
        return patterns.map((pattern) => ({ pattern, deployment, own, block }));
      });
    this.rules = readings.map(([first]) => first!);
    checkRules(this.rules);

    // A key's second reading gives way to another key's first.
    const all = [...this.rules, ...readings.flatMap((rules) => rules.slice(1))];
    const literal = all.filter(({ pattern }) => pattern.isLiteral);
    this.#literal = new Map(literal.reverse().map((rule) => [rule.pattern.path, rule]));
    this.#wildcards = all.filter(({ pattern }) => !pattern.isLiteral).sort(bySpecificity);
  }

  find(paths: readonly string[]): Deployment | undefined {
    return this.#ruleFor(paths)?.deployment;
  }

  /** The deployment of an actor that is about to be made. Throws if it does not suit that kind of actor. */
  findFor(maker: Maker, path: string, given?: Deployment): Deployment | undefined {
    const rule = this.#ruleFor([path]);
    if (rule) checkRouter(rule, maker, path);
    if (rule?.pattern.isLiteral) checkUsable(rule, maker, path, given);
    if (maker !== 'pool') return rule?.deployment;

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
    const twin = seen.get(entityTypes ?? path);
    if (twin && !isDeepStrictEqual(twin.deployment, rule.deployment)) {
      throw rule.own.error(`${printable(twin.own.key)} is for the same actors; join the two entries`);
    }
    seen.set(entityTypes ?? path, rule);
    if (entityTypes) checkUsable(rule, 'entity', entityTypes);
  }
}
