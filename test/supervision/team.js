import { Actor, allForOne, restForOne } from 'corecast';

export class TeamMember extends Actor {
  static module = import.meta.url;

  constructor(starts) {
    super();
    Atomics.add(starts, 0, 1);
  }

  fail() {
    throw new Error('boom');
  }

  ping() {}
}

export class Team extends Actor {
  static module = import.meta.url;

  constructor(scope) {
    super();
    this.supervisorStrategy = { allForOne, restForOne }[scope]();
  }

  grow(size, starts) {
    return Array.from({ length: size }, () => this.ctx.spawn(TeamMember, { args: [starts] }));
  }
}
