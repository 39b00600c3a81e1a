/** Each tier may import those after it. Libraries of one tier meet only through the ports in core. */
const TIERS = [
  ['sdk'],
  ['runtime', 'protocols'],
  ['engine', 'models', 'tools', 'context', 'store', 'client'],
  ['platform'],
  ['core'],
];

const libraries = (names) => `^libs/(${names.join('|')})/`;
const rule = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to });

const direction = TIERS.flatMap((tier, index) =>
  tier.map((library) =>
    rule(`${library}-imports-lower-tiers-only`, libraries([library]), {
      path: '^(apps|libs)/',
      pathNot: libraries([library, ...TIERS.slice(index + 1).flat()]),
    }),
  ),
);

export default {
  forbidden: [
    ...direction,
    rule('every-library-has-a-tier', `^libs/(?!(${TIERS.flat().join('|')})/)`, {}),
    // Imports of types vanish when compiled, so they cannot make a cycle at run time.
    rule('no-cycles', '', { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } }),
    rule('imports-resolve', '', { couldNotResolve: true }),
    rule('engine-imports-core-only', '^libs/engine/', { pathNot: libraries(['engine', 'core']) }),
    rule('client-imports-core-only', '^libs/client/', { path: '^libs/', pathNot: libraries(['client', 'core']) }),
    rule('core-imports-zod-only', '^libs/core/', { pathNot: '^(libs/core|node_modules/zod)/' }),
    rule('nest-stays-in-apps', '^libs/', { path: '^node_modules/@nestjs/' }),
    rule('apps-go-through-the-sdk', '^apps/', {
      path: '^libs/',
      pathNot: libraries(['client', 'sdk', 'runtime', 'protocols', 'platform', 'core']),
    }),
    rule('apps-take-only-types-from-runtime', '^apps/', { path: '^libs/runtime/', dependencyTypesNot: ['type-only'] }),
    rule('source-imports-no-tests', '^(apps|libs)/', { path: '^test/' }),
    rule('console-goes-through-the-client', '^apps/console/', {
      path: '^(apps|libs)/',
      pathNot: '^(apps/console/|libs/client/(index|yaml-source)\\.ts$|libs/core/(json-values|usage)\\.ts$)',
      dependencyTypesNot: ['type-only'],
    }),
    // The console's packages are bundled into it.
    rule('source-imports-no-dev-packages', '^(apps/(?!console/)|libs/)', {
      dependencyTypes: ['npm-dev', 'npm-no-pkg'],
      dependencyTypesNot: ['type-only'],
    }),
  ],
  options: {
    exclude: '^(apps|libs)/.*\\.test\\.ts$',
    doNotFollow: { path: 'node_modules|^libs/store/generated/' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['keelson-src', 'import', 'node', 'default', 'types'],
      mainFields: ['main', 'types'],
    },
  },
};
