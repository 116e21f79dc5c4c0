import { AsyncLocalStorage } from 'node:async_hooks';
import { Actor, resource, serviceKey } from 'corecast';

export const tenant = new AsyncLocalStorage();

/** Reads the store, and leaves one behind for whatever runs next. */
export function swapStore() {
  const store = tenant.getStore();
  tenant.enterWith('left behind');
  return store;
}

const connection = resource(import.meta.url, 'connection', { create: () => ({ store: swapStore() }) });

/** Reports the store that each kind of its code finds. */
export class StoreReader extends Actor {
  static module = import.meta.url;

  constructor(reports) {
    super();
    this.reports = reports;
    this.#report('constructor');
  }

  preStart() {
    this.#report('preStart');
  }

  read() {
    return swapStore();
  }

  async keepOwn(id) {
    tenant.enterWith(id);
    await new Promise(setImmediate);
    return tenant.getStore();
  }

  async arrange() {
    const { ctx } = this;
    tenant.enterWith('arranger');
    ctx.timers.once('tick', 1).tick();
    ctx.pipe(Promise.resolve(), () => this.#report('pipe'));
    ctx.events.subscribe(ctx.self.path, () => this.#report('listener'));
    ctx.events.publish(ctx.self.path, 1);
    ctx.receptionist.subscribe(serviceKey('none'), () => this.#report('receptionist'));
    ctx.signal.addEventListener('abort', () => this.#report('signal'));
    void ctx.stop(ctx.watch(ctx.expose({})));
    this.reports?.tell.add(['resource', (await ctx.use(connection)).store]);
  }

  tick() {
    this.#report('timer');
  }

  onTerminated() {
    this.#report('onTerminated');
  }

  postStop() {
    this.#report('postStop');
  }

  #report(what) {
    const store = swapStore();
    this.reports?.tell.add([what, store]);
  }
}
