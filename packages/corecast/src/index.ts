import { implOf, whenStarted } from '@corecast/core/internal';

export * from '@corecast/core';

// Imported on demand, since every thread loads this file and few programs need an HTTP server.
whenStarted(async (system) => {
  const { settings, reporter } = implOf(system).runtime;
  if (!settings.inspector.enabled) return;
  const { inspect } = await import('./inspector.js');
  const { url } = await inspect(system);
  reporter.log('info', { url }, `The inspector is at ${url}`);
});
