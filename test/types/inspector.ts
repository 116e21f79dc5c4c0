import type { ActorSystem } from 'corecast';
import { type Inspector, inspect, registerMetrics } from 'corecast/inspector';
import { type OpenMetricsContentType, Registry, register } from 'prom-client';
import { expectTypeOf } from 'vitest';

export async function inspecting(system: ActorSystem) {
  await using inspector = await inspect(system);
  expectTypeOf(inspector).toEqualTypeOf<Inspector>();
  expectTypeOf(inspector.url).toEqualTypeOf<string>();
  expectTypeOf(inspector.close()).toEqualTypeOf<Promise<void>>();
  await inspect(system, { port: 0, token: process.env.TOKEN, allowedHosts: ['proxy.test'], registry: register });
  // @ts-expect-error a port is a number
  inspect(system, { port: '8558' });
  // @ts-expect-error it takes a system
  inspect({ name: 'system' });
}

export async function measuring(system: ActorSystem) {
  expectTypeOf(await registerMetrics(system)).toEqualTypeOf<() => void>();
  await registerMetrics(system, { registry: new Registry() });
  await registerMetrics(system, { registry: new Registry<OpenMetricsContentType>() });
  // @ts-expect-error it is no registry
  registerMetrics(system, { registry: {} });
}
