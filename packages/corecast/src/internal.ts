/** Not exported from the package. It lets the project's own tests look into the bundle. */
export * from '@corecast/core/internal';
