// One file, so that Chromium and the service start once. Its parts are in console/*.suite.ts.
import { afterAll, afterEach, beforeAll, beforeEach, describe } from '@jest/globals';
import { closeConsole, closeTab, openConsole, openTab } from './console/browser.js';
import { chatSuite } from './console/chat.suite.js';
import { jobsSuite } from './console/jobs.suite.js';
import { pagesSuite } from './console/pages.suite.js';
import { signInSuite } from './console/sign-in.suite.js';

beforeAll(openConsole);
beforeEach(openTab);
afterEach(closeTab);
afterAll(closeConsole);

describe('signing in', signInSuite);
describe('jobs', jobsSuite);
describe('chat', chatSuite);
describe('the other pages', pagesSuite);
