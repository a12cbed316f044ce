// Run by scripts/lint-pack.js, on the sources laid out as n8n's rules expect them.
import js from '@eslint/js';
import { n8nCommunityNodesPlugin } from '@n8n/eslint-plugin-community-nodes';
import ts from 'typescript-eslint';

export default ts.config(
  { ignores: ['**/*.js'] },
  { files: ['**/*.ts', 'package.json'], extends: [n8nCommunityNodesPlugin.configs.recommended] },
  {
    files: ['package.json'],
    languageOptions: { parser: ts.parser, parserOptions: { extraFileExtensions: ['.json'] } },
  },
  {
    files: ['**/*.ts'],
    extends: [js.configs.recommended, ts.configs.strict],
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      'max-lines': ['error', { max: 400 }],
    },
  },
);
