export default {
  test: {
    include: ['vitest-runner.js'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    server: { deps: { external: [/\/dist\//] } },
  },
};
