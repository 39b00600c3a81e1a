import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, jest, test } from '@jest/globals';
import { fromAgUi, messageFromRenderer, negotiate } from '#protocols/a2ui/inbound';
import { previewOf } from '#protocols/a2ui/outbound';
import { bind, each, event, show, surface, ui, validate } from '#sdk/a2ui';
import { Catalog, catalogFor } from '#tools/a2ui/catalog';
import { BASIC_CATALOG_ID, operationsFor } from '#tools/a2ui/operations';
import { column, renderer, text } from './support/a2ui.ts';

const EXAMPLES = 'node_modules/@a2ui/web_core/src/v0_9/schemas/catalogs/basic/examples';
const examples = readdirSync(EXAMPLES).map((file) => [
  file,
  JSON.parse(readFileSync(`${EXAMPLES}/${file}`, 'utf8')).messages,
]);

async function problemsOf(components: any[], data?: any, options = {}) {
  const problems = await validate(operationsFor({ surfaceId: 's', components, data }, BASIC_CATALOG_ID), options);
  return problems.map(({ rule, path }) => `${rule} ${path.replace('/1/updateComponents/components', '')}`);
}

const chain = (depth: number) =>
  Array.from({ length: depth }, (_, i) => column(i ? `c${i}` : 'root', i + 1 < depth ? [`c${i + 1}`] : []));

test('all 44 official examples are valid', async () => {
  expect(examples).toHaveLength(44);
  // One of them shows a client's own components, which that client would declare.
  const components = {
    ...Object.fromEntries([...Catalog.of().components].map(([name, { schema }]) => [name, schema])),
    CustomSlider: {},
    CustomGrid: { properties: { title: {}, description: {}, children: { $ref: '#/$defs/ChildList' } } },
  };
  const extended = Catalog.of({ catalogId: BASIC_CATALOG_ID, components });
  const results = [];
  for (const [file, messages] of examples) {
    const problems = await validate(messages, { catalog: file === 'native-grid.json' ? extended : undefined });
    results.push(...problems.map((problem) => ({ file, ...problem })));
  }
  expect(results).toEqual([]);
});

describe('validation', () => {
  const template = column('root', { path: '/rows', componentId: 'row' });
  const tabs = { id: 'root', component: 'Tabs', tabs: [{ title: 'One', child: 'lost' }] };

  test.each<[string, any[], any, string[]]>([
    ['no root', [text('a')], undefined, ['root s#root']],
    ['a repeated id', [column('root', ['a']), text('a'), text('a')], undefined, ['duplicate_id /2/id']],
    ['an unresolved child', [column('root', ['a', 'b']), text('a')], undefined, ['child s#root/children/1']],
    ['an unresolved tab', [tabs], undefined, ['child s#root/tabs/0/child']],
    ['an unresolved template', [template], { rows: [] }, ['child s#root/children/componentId']],
    [
      'an unresolved binding',
      [text('root', { path: '/user/nmae' })],
      { user: { name: 'Ann' } },
      ['binding s#root/text'],
    ],
    ['an inherited key', [text('root', { path: '/constructor' })], {}, ['binding s#root/text']],
    ['a key that no item has', [template, text('row', { path: 'b' })], { rows: [{ a: 1 }] }, ['binding s#row/text']],
    ['a missing list', [template, text('row', { path: 'b' })], {}, ['binding s#root/children']],
    ['a cycle', [column('root', ['a']), column('a', ['root'])], undefined, ['cycle s#a/children/0']],
    ['51 levels', chain(51), undefined, ['depth s#root']],
    ['an unknown component', [{ id: 'root', component: 'Chart' }], undefined, ['schema /0/component']],
    ['an unknown function', [text('root', { call: 'eval', args: {} })], undefined, ['schema /0/text']],
    [
      'every fault of a component',
      [{ id: 'root', component: 'Text', colour: 'red', variant: 'h9' }],
      undefined,
      ['schema /0/text', 'schema /0/colour', 'schema /0/variant'],
    ],
    ['a nested child', [column('root', [text('a')])], undefined, ['schema /0/children']],
    ['a template without a list', [column('root', { componentId: 'a' }), text('a')], undefined, ['schema /0/children']],
    [
      'a template with a number for a list',
      [column('root', { componentId: 'a', path: 1 }), text('a')],
      undefined,
      ['schema /0/children'],
    ],
  ])('reports %s', async (_, components, data, expected) => {
    expect(await problemsOf(components, data)).toEqual(expected);
  });

  test('accepts 50 levels, shared children, empty lists, and paths that an input fills', async () => {
    expect(await problemsOf(chain(50))).toEqual([]);
    const shared = chain(45).map((each: any) => ({ ...each, children: [...each.children, ...each.children] }));
    expect(await problemsOf(shared)).toEqual([]);
    expect(await problemsOf([template, text('row', { path: 'b' })], { rows: [] })).toEqual([]);
    const input = { id: 'in', component: 'TextField', label: 'Name', value: { path: '/form/name' } };
    expect(await problemsOf([column('root', ['in', 'out']), input, text('out', { path: '/form/name' })])).toEqual([]);
  });

  test('lets an incremental update leave the root and children open, but not a cycle', async () => {
    expect(await problemsOf([column('a', ['b'])], undefined, { isPartial: true })).toEqual([]);
    expect(await problemsOf([column('a', ['a'])], undefined, { isPartial: true })).toEqual(['cycle s#a/children/0']);
  });

  test('checks the envelope, the theme, the size, and that a surface is made once before it is used', async () => {
    const [create, update] = surface('s', { root: ui.Divider({}) }).a2ui_operations as any[];
    const paths = async (...operations: unknown[]) => (await validate(operations)).map(({ path }) => path);
    expect(await paths(update)).toEqual(['/0/updateComponents/surfaceId']);
    expect(await paths(create, create, update)).toEqual(['/1/createSurface/surfaceId']);
    expect(await paths({ ...create, version: 'v0.8' })).toEqual(['/0/version']);
    const themed = { ...create, createSurface: { ...create.createSurface, theme: { primaryColor: 5 } } };
    expect(await paths(themed, update)).toEqual(['/0/createSurface/theme']);
    expect(await problemsOf([text('root', 'x'.repeat(100_000))])).toEqual(['schema ']);
  });
});

test('the builders make every basic component, and the official processor accepts them', async () => {
  const label = ui.Text({ text: 'Go', variant: 'h2' });
  const url = 'https://example.com/a';
  const button = ui.Button({ child: label, action: event('go', { name: bind('/name') }) });
  const children = [
    ui.Row({ children: [ui.Image({ url }), ui.Icon({ name: 'home' }), ui.Video({ url }), ui.AudioPlayer({ url })] }),
    ui.List({ children: each('/rows', ui.Card({ child: ui.Text({ text: bind('title') }) })) }),
    ui.Tabs({ tabs: [{ title: 'One', child: ui.Divider({ id: 'line' }) }] }),
    ui.Modal({ trigger: button, content: label }),
    ui.TextField({ label: 'Name', value: bind('/name') }),
    ui.CheckBox({ label: 'Sure', value: true }),
    ui.ChoicePicker({ options: [{ label: 'A', value: 'a' }], value: ['a'] }),
    ui.Slider({ value: 1, max: 5 }),
    ui.DateTimeInput({ value: bind('/day'), enableDate: true }),
  ];
  const operations: any = surface('s', {
    root: ui.Column({ children }),
    data: { rows: [{ title: 'T' }] },
  }).a2ui_operations;
  expect(await validate(operations)).toEqual([]);
  const { components } = operations[1].updateComponents;
  expect(new Set(components.map((made: any) => made.component))).toEqual(new Set(Catalog.of().components.keys()));
  const processor = renderer();
  processor.processMessages(operations);
  expect(processor.getSurface('s')!.componentsModel.get('line')!.type).toBe('Divider');
  expect(() =>
    renderer().processMessages([
      operations[0],
      ...(operationsFor({ surfaceId: 's', components: [column('root', ['lost'])] }) as any),
    ]),
  ).toThrow(/lost/);
});

describe('a surface that is being written', () => {
  test('grows in previews that the official processor accepts, wherever the text is cut', () => {
    for (const [, messages] of examples) {
      const { components } = messages.find((message: any) => message.updateComponents).updateComponents;
      const written = JSON.stringify({ surfaceId: 's', components, data: { a: [{ b: 'c}' }, { b: 'd' }] } });
      const draft = previewOf(undefined)!;
      const previews = written.match(/.{1,7}/gs)!.flatMap((piece) => draft.add(piece) ?? []);
      for (const { a2ui_operations: operations } of previews) {
        const shown = (operations[1] as any).updateComponents.components;
        expect(shown).toEqual(components.slice(0, shown.length));
        renderer(false).processMessages(operations as any);
      }
      if (components.length > 5) expect(previews.length).toBeGreaterThan(2);
      expect(JSON.stringify(previews).length).toBeLessThan(20 * written.length);
    }
  });

  test('stops before a component that is not valid, and at a cycle', () => {
    const last = (components: object[]) => previewOf(undefined)!.add(JSON.stringify({ surfaceId: 's', components }));
    expect(last([column('root', ['a']), text('a')])).toBeDefined();
    expect(last([{ id: 'root', component: 'Chart' }, text('a')])).toBeUndefined();
    const a2uiCatalog = { catalogId: 'odd', components: { Text: { type: 'nonsense' } } };
    const written = JSON.stringify({ surfaceId: 's', components: [text('root'), text('a')] });
    expect(previewOf({ a2uiCatalog })!.add(written)).toBeUndefined();
    expect(last([column('root', ['root']), text('a')])).toBeUndefined();
  });
});

test("a tool's surface is checked, and changes the one that the log has", async () => {
  const log: object[] = [];
  const context: any = { history: async () => log };
  const root = ui.Text({ text: bind('/user/name') });
  await expect(show(context, 's', { root })).rejects.toThrow('The data has nothing at "/user/name"');
  const response = await show(context, 's', { root, data: { user: { name: 'Ann' } } });
  log.push({ type: 'tool.result', response });
  const stored = structuredClone(log);
  expect((await show(context, 's', { data: { user: { name: 'Bo' } } })).a2ui_operations).toEqual([
    { version: 'v0.9', updateDataModel: { surfaceId: 's', path: '/user', value: { name: 'Bo' } } },
  ]);
  expect(log).toEqual(stored);
});

describe('a client', () => {
  const chart = {
    properties: { series: { $ref: 'common_types.json#/$defs/DynamicStringList' } },
    required: ['series'],
  };
  const charts = { catalogId: 'charts', components: { Chart: chart } };
  const settled = (supportedCatalogIds: string[], inlineCatalogs?: object[]) =>
    catalogFor(negotiate({ 'v0.9': { supportedCatalogIds, inlineCatalogs } }).protocol);

  test('gets the first of its catalogs that is known', () => {
    expect(settled(['unknown', BASIC_CATALOG_ID, 'charts'], [charts]).id).toBe(BASIC_CATALOG_ID);
    expect(settled(['charts', BASIC_CATALOG_ID], [charts]).id).toBe('charts');
    expect(() => settled(['unknown'])).toThrow(/no A2UI catalog/);
    expect(() => negotiate({ 'v0.9': {} })).toThrow(/supportedCatalogIds/);
  });

  test("may send the official processor's inline catalog, under which the examples hold", async () => {
    jest.spyOn(console, 'warn').mockImplementation(() => {});
    const capabilities = renderer().getClientCapabilities({ versions: ['v0.9'], includeInlineCatalogs: true });
    const catalog = catalogFor(negotiate(JSON.parse(JSON.stringify(capabilities))).protocol);
    expect(catalog).not.toBe(Catalog.of());
    expect(await validate(examples.find(([file]) => file === 'login-form.json')![1], { catalog })).toEqual([]);
    expect(await problemsOf([column('root', ['lost']), text('a', 5)], {}, { catalog })).toEqual([
      'schema /1/text',
      'child s#root/children/0',
    ]);
  });

  test('sends its catalog and its actions in an AG-UI request', () => {
    const context = [
      { description: 'A2UI Component Schema — available components', value: JSON.stringify(charts) },
      { description: 'Page', value: 'Home' },
    ];
    const taken = fromAgUi({ a2uiAction: { userAction: { name: 'buy', context: { sku: 7 } } } }, context);
    expect(taken.context).toEqual([context[1]]);
    expect(taken.options.listing).toContain('Chart {series: DynamicStringList}');
    expect(taken.message!.parts).toEqual([{ text: 'I acted on a surface: {"name":"buy","context":{"sku":7}}' }]);
    expect(fromAgUi(undefined, [])).toEqual({ message: undefined, options: {}, context: [] });
    expect(() => messageFromRenderer({ action: {} })).toThrow(/name|action/);
  });
});
