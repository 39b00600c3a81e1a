import { defaultClientConditions, defineConfig } from 'vite';

export default defineConfig({
  base: './',
  logLevel: 'warn',
  resolve: { conditions: ['keelson-src', ...defaultClientConditions] },
  build: {
    outDir: '../../dist/console',
    emptyOutDir: true,
    target: 'es2024',
    // The content security policy takes fonts only as files.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
    chunkSizeWarningLimit: 700,
    reportCompressedSize: false,
    // Libraries mark their modules "use client", which means nothing without server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
});
