import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';

const engine = ['api', 'planning', 'temporal-config', 'kube', 'bundles', 'delivery', 'hub'];

/** The import table: each folder, and the other folders that it may import. `cli`, `bench` and `test` are free. */
const mayImport = {
  api: [],
  planning: ['api'],
  'temporal-config': [],
  workflows: ['temporal-config'],
  kube: ['api'],
  bundles: ['api', 'planning'],
  delivery: ['api', 'planning', 'kube', 'bundles'],
  hub: ['api', 'planning', 'kube'],
  activities: engine,
  workers: [...engine, 'activities', 'workflows'],
  sandbox: ['api', 'kube', 'temporal-config'],
};

const importTable = Object.entries(mayImport).map(([folder, allowed]) => {
  const forbidden = [...Object.keys(mayImport), 'cli', 'bench', 'test'].filter(
    (other) => other !== folder && !allowed.includes(other),
  );
  const pattern = {
    regex: `^(\\.\\./)+(${forbidden.join('|')})/`,
    message: `${folder}/ may import only: ${allowed.join(', ') || 'itself'}.`,
    allowTypeImports: folder === 'workflows',
  };
  return {
    files: [`${folder}/**/*.ts`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns: [pattern] }] },
  };
});

export default ts.config(
  { ignores: ['dist', '.cache'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['**/*.ts'],
    ignores: ['test/**'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/await-thenable': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
    },
  },
  {
    files: ['test/**'],
    languageOptions: { globals: globals.jest },
    rules: { '@typescript-eslint/no-explicit-any': 'off' },
  },
  importTable,
);
