import { engineOf, whenStarted } from '@corecast/core/seams';

export * from '@corecast/core';

// Imported on demand, since every thread loads this file and few programs need an HTTP server.
whenStarted(async (system) => {
  const { settings, reports } = engineOf(system).stage;
  if (!settings.inspector.enabled) return;
  const { inspect } = await import('./inspector.js');
  const { url } = await inspect(system);
  reports.log('info', { url }, `The inspector is at ${url}`);
});
