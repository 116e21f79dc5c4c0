import {
  Actor,
  type ActorSystem,
  type ClusterStats,
  type Member,
  MemberLostError,
  type Ref,
  type ThreadLostError,
} from 'corecast';
import { Cluster, type JoinOptions, singleton } from 'corecast/cluster';
import { expectTypeOf } from 'vitest';
import { Counter, Order } from './actors.js';

declare class Scheduler extends Actor {
  constructor(id: string);
  next(): number;
}

declare class Money {
  constructor(cents: number);
}

export async function joining(system: ActorSystem) {
  const options: JoinOptions = { types: [Counter, Order, Money] as const, singletons: [Scheduler, Counter] };
  await using cluster = await Cluster.join(system, options);
  expectTypeOf(Cluster.join(system, { types: undefined })).toEqualTypeOf<Promise<Cluster>>();
  expectTypeOf(cluster.member).toEqualTypeOf<string>();
  expectTypeOf(cluster.members).toEqualTypeOf<readonly Member[]>();
  expectTypeOf(cluster.leave()).toEqualTypeOf<Promise<void>>();
  // @ts-expect-error only join makes one
  new Cluster();
  // @ts-expect-error a name is no class
  Cluster.join(system, { types: ['counter'] });
  // @ts-expect-error a singleton is built from its id alone
  Cluster.join(system, { singletons: [Order] });
  // @ts-expect-error no such option
  Cluster.join(system, { servers: [] });
  // @ts-expect-error the list is the cluster's
  cluster.members.pop();
}

export function singletons(system: ActorSystem) {
  expectTypeOf(singleton(system, Scheduler)).toEqualTypeOf<Ref<Scheduler>>();
  expectTypeOf(singleton(system, Scheduler).ask.next()).toEqualTypeOf<Promise<number>>();
  // @ts-expect-error the scope comes first
  singleton(Scheduler);
  // @ts-expect-error it is built from its id alone
  singleton(system, Order);
}

export class Supervisor extends Actor {
  spawnOn(member: string | undefined) {
    expectTypeOf(singleton(this.ctx, Scheduler)).toEqualTypeOf<Ref<Scheduler>>();
    expectTypeOf(this.ctx.spawn(Counter, { member })).toEqualTypeOf<Ref<Counter>>();
  }
}

export function childrenOnMembers(system: ActorSystem, counter: Ref<Counter>, member: Member) {
  expectTypeOf(system.spawn(Order, { member: member.name, args: ['a', counter] })).toEqualTypeOf<Ref<Order>>();
  // @ts-expect-error args are required there too
  system.spawn(Order, { member: 'b' });
  // @ts-expect-error it takes the member's name
  system.spawn(Counter, { member });
  // @ts-expect-error a pool stays on its member
  system.pool(Counter, { member: 'b' });
}

export async function clusterEvents(system: ActorSystem, error: unknown) {
  for (const topic of ['memberJoined', 'memberLeft', 'memberLost'] as const) {
    system.events.subscribe(topic, (member) => expectTypeOf(member).toEqualTypeOf<Member>());
  }
  expectTypeOf((await system.stats()).cluster).toEqualTypeOf<ClusterStats | undefined>();
  if (error instanceof MemberLostError) {
    expectTypeOf(error).toExtend<ThreadLostError>();
    expectTypeOf(error.code).toEqualTypeOf<string>();
  }
}
