import { ActorSystem, actorAt } from 'corecast';
import { registerMetrics } from 'corecast/inspector';
import prometheus from 'prom-client';
import { Echo } from './echo.js';

const config = { corecast: { cores: 1, loglevel: 'off', tracing: { enabled: 'on' }, 'context-propagation': 'on' } };
const system = await ActorSystem.start({ config });
await registerMetrics(system);
const typed = system.spawn(actorAt(new URL('./typed.ts', import.meta.url), 'Typed'));
console.log(
  JSON.stringify({
    traced: await system.spawn(Echo).ask.echo(7),
    metrics: await prometheus.register.metrics(),
    typed: await system.ready(typed).catch((error) => error.message),
  }),
);
await system.terminate();
