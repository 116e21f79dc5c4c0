const assert = require('node:assert/strict');

const specifiers = ['', '/cluster', '/hocon', '/inspector', '/persistence', '/testkit'].map(
  (path) => `corecast${path}`,
);
const required = specifiers.map((specifier) => ({ ...require(specifier) }));

Promise.all(specifiers.map(async (specifier) => ({ ...(await import(specifier)) }))).then((imported) => {
  assert.deepEqual(imported, required);
  console.log('done');
});
