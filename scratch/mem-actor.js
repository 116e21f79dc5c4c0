import { Actor } from 'corecast';
export class W extends Actor { static module = import.meta.url; ping(){return 1} async all(refs){ await Promise.all(refs.filter(r=>r.id!==this.ctx.self.id).map(r=>r.ask.ping())) } }
