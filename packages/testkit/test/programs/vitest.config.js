export default {
  test: { include: ['vitest-runner.js'], server: { deps: { external: [/\/dist\//] } } },
};
