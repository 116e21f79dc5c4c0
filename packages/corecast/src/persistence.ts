export * from '@corecast/persistence';
