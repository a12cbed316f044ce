import base from '../../jest.config.js';

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/tests/fleet/**/*.test.ts'],
  testPathIgnorePatterns: [],
  testTimeout: 180_000,
};
