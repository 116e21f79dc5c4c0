export * from '@corecast/inspector';
