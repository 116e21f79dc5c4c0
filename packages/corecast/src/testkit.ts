export * from '@corecast/testkit';
