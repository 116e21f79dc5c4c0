export * from '@corecast/core';
