import base from '../../jest.config.js';

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/tests/real-models/**/*.test.ts'],
  testPathIgnorePatterns: [],
  testTimeout: 600_000,
  verbose: true,
  maxWorkers: 1,
  workerIdleMemoryLimit: undefined,
};
