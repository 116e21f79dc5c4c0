module.exports = { preset: 'ts-jest', showSeed: true };
