export * from '@corecast/cluster';
