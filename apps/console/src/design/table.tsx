import type { ReactNode } from 'react';
import { Link } from 'wouter';

export interface Column<Item> {
  /** Empty for a column of buttons. */
  header: string;
  cell: (item: Item) => ReactNode;
  /** `fills` takes the spare width, `clipped` cuts long text, `end` suits numbers, `wide-only` goes on a narrow screen. */
  className?: string;
}

interface TableProps<Item> {
  label: string;
  items: readonly Item[];
  keyOf: (item: Item) => string | number;
  /** Makes the whole row a link. */
  hrefOf?: (item: Item) => string;
  columns: Column<Item>[];
}

export function Table<Item>({ label, items, keyOf, hrefOf, columns }: TableProps<Item>): ReactNode {
  return (
    <div className="card table">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ header, className }) => (
              <th key={header} scope="col" className={className}>
                {header || <span className="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map(({ header, cell, className }, index) => (
                <td key={header} className={className}>
                  {hrefOf && index === 0 ? (
                    <Link href={hrefOf(item)} className="row-link">
                      {cell(item)}
                    </Link>
                  ) : (
                    cell(item)
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
